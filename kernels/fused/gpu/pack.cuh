#pragma once

#include "gpu/isa/isa.cuh"
#include "operands.hpp"

namespace fmha::fused {

/// N neighbouring elements in single precision. A spare one pairs up with a lone element.
template <int N>
struct Floats {
  float at[N + N % 2];
};

/// N neighbouring elements as they are stored, moved by one instruction.
template <int N>
struct alignas(N == 1 ? 4 : 2 * N) Pack {
  unsigned pairs[(N + 1) / 2];

  static FMHA_DEVICE Pack load(const Half* from) {
    if constexpr (N == 1) {
      return {{isa::load<Half>(from)}};
    } else {
      return isa::load<Pack>(from);
    }
  }

  FMHA_DEVICE Floats<N> widen() const {
    Floats<N> values;
    FMHA_UNROLL
    for (int i = 0; i < N; i += 2) isa::widen(pairs[i / 2], values.at[i], values.at[i + 1]);
    return values;
  }
};

template <int N>
FMHA_DEVICE void store(Half* to, const Floats<N>& values) {
  Pack<N> pack;
  FMHA_UNROLL
  for (int i = 0; i < N; i += 2) pack.pairs[i / 2] = isa::narrow(values.at[i], values.at[i + 1]);
  if constexpr (N == 1) {
    isa::store(to, static_cast<Half>(pack.pairs[0]));
  } else {
    isa::store(to, pack);
  }
}

/// `combine(a, b)` for each element.
template <int N, typename Combine>
FMHA_DEVICE Floats<N> zip(Floats<N> a, const Floats<N>& b, Combine combine) {
  FMHA_UNROLL
  for (int i = 0; i < N; ++i) a.at[i] = combine(a.at[i], b.at[i]);
  return a;
}

}  // namespace fmha::fused
