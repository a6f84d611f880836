// All that the kernels ask of a GPU. The tests' emulator replaces this folder.
#pragma once

#define FMHA_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads) void
#define FMHA_DEVICE __device__ inline __attribute__((always_inline))
#define FMHA_UNROLL _Pragma("unroll")

namespace isa {

FMHA_DEVICE int thread_index() { return threadIdx.x; }
FMHA_DEVICE int block_index() { return blockIdx.x; }
FMHA_DEVICE void sync_block() { __syncthreads(); }

/// One access of the type's size, which is also its alignment.
template <typename Bits>
FMHA_DEVICE Bits load(const void* from) {
  return *static_cast<const Bits*>(from);
}
template <typename Bits>
FMHA_DEVICE void store(void* to, Bits bits) {
  *static_cast<Bits*>(to) = bits;
}

FMHA_DEVICE float& shared_float(int slot) {
  extern __shared__ __attribute__((aligned(16))) float slots[];
  return slots[slot];
}

// widen() and narrow() convert a pair of elements, the low half being the first. Results of exp2()
// and reciprocal() below the normal range may come out as 0.

#ifdef __HIP__

FMHA_DEVICE float shuffle_xor(float value, int lanes) { return __shfl_xor(value, lanes); }
FMHA_DEVICE float exp2(float x) { return __builtin_amdgcn_exp2f(x); }
FMHA_DEVICE float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
FMHA_DEVICE float reciprocal_root(float x) { return __builtin_amdgcn_rsqf(x); }

FMHA_DEVICE float widen_one(unsigned bits) {
  if (BF16) return __builtin_bit_cast(float, bits << 16);
  return __builtin_bit_cast(_Float16, static_cast<unsigned short>(bits));
}
FMHA_DEVICE void widen(unsigned pair, float& low, float& high) {
  low = widen_one(pair);
  high = widen_one(pair >> 16);
}

FMHA_DEVICE unsigned narrow_one(float value) {
  if (!BF16) return __builtin_bit_cast(unsigned short, static_cast<_Float16>(value));
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
FMHA_DEVICE unsigned narrow(float low, float high) {
  return narrow_one(low) | narrow_one(high) << 16;
}

#else

FMHA_DEVICE float shuffle_xor(float value, int lanes) { return __shfl_xor_sync(~0U, value, lanes); }

FMHA_DEVICE float exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
FMHA_DEVICE float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
FMHA_DEVICE float reciprocal_root(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

FMHA_DEVICE void widen(unsigned pair, float& low, float& high) {
#if BF16
  low = __uint_as_float(pair << 16);
  high = __uint_as_float(pair & 0xffff0000);
#else
  asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
      : "=f"(low), "=f"(high)
      : "r"(pair));
#endif
}

FMHA_DEVICE unsigned narrow(float low, float high) {
  unsigned pair;
#if BF16
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#endif
  return pair;
}

#endif

}  // namespace isa
