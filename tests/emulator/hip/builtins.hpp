#pragma once

// What hipRTC declares by itself, as far as the device's utility kernels use it.

namespace fmha::emulator::hip {

int thread_index();
int block_index();
int block_threads();
int grid_blocks();
unsigned shuffle_xor(unsigned value, int lanes);

struct Dimensions {
  unsigned x;
};

}  // namespace fmha::emulator::hip

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __global__
#define FMHA_BUILT_IN(name) \
  fmha::emulator::hip::Dimensions { static_cast<unsigned>(fmha::emulator::hip::name()) }
#define threadIdx FMHA_BUILT_IN(thread_index)
#define blockIdx FMHA_BUILT_IN(block_index)
#define blockDim FMHA_BUILT_IN(block_threads)
#define gridDim FMHA_BUILT_IN(grid_blocks)
#define fabsf __builtin_fabsf
#define fmaxf __builtin_fmaxf

inline void __builtin_amdgcn_s_sleep(int /*cycles*/) {}
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }

inline unsigned __shfl_xor(unsigned value, int lanes, int /*width*/) {
  return fmha::emulator::hip::shuffle_xor(value, lanes);
}

inline unsigned long long __shfl_xor(unsigned long long value, int lanes, int width) {
  const unsigned long long high = __shfl_xor(static_cast<unsigned>(value >> 32), lanes, width);
  return high << 32 | __shfl_xor(static_cast<unsigned>(value), lanes, width);
}
// NOLINTEND(bugprone-reserved-identifier)

template <typename Value>
Value max(Value a, Value b) {
  return a > b ? a : b;
}

// Threads take turns, so nothing comes between the read and the write.
inline void atomicAdd(unsigned long long* to, unsigned long long value) { *to += value; }
inline void atomicMax(unsigned long long* to, unsigned long long value) { *to = max(*to, value); }
