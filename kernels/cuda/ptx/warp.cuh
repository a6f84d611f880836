// Instructions of every GPU from sm_80 on. All inline PTX lives in this folder, which the tests'
// emulator replaces. Shared memory is addressed by 32-bit numbers, never by pointers.
#pragma once

#include "common/types.cuh"

#define FMHA_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks) void
#define FMHA_PARAMS const __grid_constant__

namespace ptx {

FMHA_DEVICE int thread_index() { return threadIdx.x; }
FMHA_DEVICE int block_index() { return blockIdx.x; }
FMHA_DEVICE int block_count() { return gridDim.x; }

/// The block's dynamic shared memory, aligned to 1024 bytes.
FMHA_DEVICE u32 shared_base() {
  extern __shared__ __align__(1024) char dynamic_shared[];
  return static_cast<u32>(__cvta_generic_to_shared(dynamic_shared));
}

FMHA_DEVICE void sync_block() { __syncthreads(); }
FMHA_DEVICE void sync_warp() { __syncwarp(); }

/// Barrier `id` (1 to 15) opens when `threads` have come to it, by either function.
FMHA_DEVICE void named_barrier_sync(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}
FMHA_DEVICE void named_barrier_arrive(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

/// Lane 0's value. The compiler may then keep it, and what follows from it, in uniform registers.
FMHA_DEVICE int warp_uniform(int value) { return __shfl_sync(~0U, value, 0); }
FMHA_DEVICE float shuffle_xor(float value, int lanes) { return __shfl_xor_sync(~0U, value, lanes); }
FMHA_DEVICE int shuffle(int value, int from_lane) { return __shfl_sync(~0U, value, from_lane); }
FMHA_DEVICE int warp_sum(int value) { return __reduce_add_sync(~0U, value); }
FMHA_DEVICE u32 warp_or(u32 bits) { return __reduce_or_sync(~0U, bits); }
FMHA_DEVICE bool any_lane(bool condition) { return __any_sync(~0U, condition); }

/// Of a word that is not 0.
FMHA_DEVICE int highest_bit(u32 bits) { return 31 - __clz(bits); }

/// A product that the compiler may not fuse with a later addition.
FMHA_DEVICE float rounded_product(float a, float b) { return __fmul_rn(a, b); }

FMHA_DEVICE float exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

FMHA_DEVICE float log2(float x) {
  float y;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

FMHA_DEVICE float reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

/// Two numbers rounded to the kernel's 16-bit type, `low` at the lower address.
FMHA_DEVICE u32 pack(float low, float high) {
  u32 pair;
#if BF16
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#endif
  return pair;
}

/// The same for the output. With FP8 queries that is bf16, while widened products are in fp16.
FMHA_DEVICE u32 pack_output(float low, float high) {
#if FP8_Q
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return pack(low, high);
#endif
}

/// Four numbers rounded to FP8, the first at the lowest address. From sm_89 on.
FMHA_DEVICE u32 pack_fp8(const float (&four)[4]) {
  u32 word;
  asm("{ .reg .b16 low, high; cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;"
      "cvt.rn.satfinite.e4m3x2.f32 high, %4, %3; mov.b32 %0, {low, high}; }"
      : "=r"(word)
      : "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3]));
  return word;
}

/// The products of two pairs, with subnormal numbers kept.
FMHA_DEVICE u32 multiply_pairs(u32 a, u32 b) {
  constexpr u32 minus_zeros = 0x80008000;
  u32 pair;
#if BF16
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(minus_zeros));
#else
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(minus_zeros));
#endif
  return pair;
}

/// Each hexadecimal digit of `Picks` names a byte of the word; 8 more gives its sign in every bit.
template <int Picks>
FMHA_DEVICE u32 pick_bytes(u32 word) {
  u32 picked;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(picked) : "r"(word), "n"(Picks));
  return picked;
}

/// The same for two words, whose bytes are 0 to 3 and 4 to 7.
FMHA_DEVICE u32 pick_bytes(u32 low, u32 high, u32 picks) {
  u32 picked;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(picks));
  return picked;
}

/// Whether convert_fp8() may be called.
constexpr bool converts_fp8 = !BF16 && __CUDA_ARCH__ >= 890;

/// The two FP8 numbers in a half of a word, from 0 for the low one, as a pair.
FMHA_DEVICE u32 convert_fp8(u32 word, int half) {
  // Split so, and not by a shift, the half costs no instruction.
  u16 halves[2];
  asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(word));
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(halves[half]));
  return pair;
}

/// One of a pair, from 0 for `low`.
FMHA_DEVICE float unpack(u32 pair, int half) {
#if BF16
  return __uint_as_float(half == 0 ? pair << 16 : pair & 0xffff0000);
#else
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<u16>(pair >> 16 * half)));
  return value;
#endif
}

/// Loads four 8×8 matrices. Lane l gives the address of row l % 8 of matrix l / 8.
FMHA_DEVICE void load_matrices(u32 (&to)[4], u32 address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(address)
               : "memory");
}

}  // namespace ptx
