// Types that kernels and their host code share. Kernels include no toolkit header: they compile
// faster, and run where only the NVRTC library is installed.
#pragma once

#ifdef __CUDACC__
#define FMHA_DEVICE __device__ __forceinline__
#define FMHA_UNROLL _Pragma("unroll")
#define FMHA_KEEP_LOOP _Pragma("unroll 1")
#else
#define FMHA_DEVICE inline
#define FMHA_UNROLL
#define FMHA_KEEP_LOOP
#endif

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

/// The driver's description of a tensor and of the box that one copy moves.
struct alignas(64) TensorMap {
  u64 opaque[16];
};

/// The first element of a box. The tensor map says which of position and head counts the rows.
struct Corner {
  int feature;
  int row;
  int plane;
  int batch;
};

/// A divisor with its reciprocal, worked out on the host: a real division would hold up a short
/// kernel's first load by a tenth of a microsecond.
struct Divisor {
  int value;
  u32 multiplier;
  int shift;

#ifndef __CUDACC__
  static Divisor of(int value) {
    int shift = 0;
    while ((i64{1} << shift) < value) ++shift;
    return {value, static_cast<u32>((((u64{1} << shift) - value) << 32) / value + 1), shift};
  }
#endif

  /// For `n` from 0 to 2^31 - 1.
  FMHA_DEVICE int quotient(int n) const {
    const auto high = static_cast<u32>((u64{static_cast<u32>(n)} * multiplier) >> 32);
    return static_cast<int>((high + n) >> shift);
  }
};

/// Takes the lowest digit, to this base, off `number`.
FMHA_DEVICE int take_digit(int& number, const Divisor& base) {
  const int whole = number;
  number = base.quotient(whole);
  return whole - number * base.value;
}

FMHA_DEVICE constexpr int round_up(int number, int step) {
  return (number + step - 1) / step * step;
}
FMHA_DEVICE constexpr int lesser(int a, int b) { return a < b ? a : b; }
FMHA_DEVICE constexpr int greater(int a, int b) { return a > b ? a : b; }
