#pragma once

#include "gpu/pack.cuh"

namespace fmha::fused {

/// o = combine(a, b) for each element. With one input, `b` is not read. `o` may be `a`.
///
/// The tensors' own rows do not matter here, so they are cut afresh into rows of one vector a
/// thread, and any width gets whole, aligned vectors. A block takes `Rows` of those, and starts all
/// its loads before it uses any.
template <int Threads, int Rows, int Inputs, typename Combine>
FMHA_DEVICE void elementwise(const Half* a, const Half* b, Half* o, Index elements,
                             Combine combine) {
  constexpr int row_length = Threads * VECTOR;
  const Index first = Index{isa::block_index()} * Rows * row_length + isa::thread_index() * VECTOR;
  const auto is_inside = [&](int row) { return first + row * row_length + VECTOR <= elements; };

  Pack<VECTOR> as[Rows] = {};
  Pack<VECTOR> bs[Rows] = {};
  FMHA_UNROLL
  for (int row = 0; row < Rows; ++row) {
    if (!is_inside(row)) continue;
    as[row] = Pack<VECTOR>::load(a + first + row * row_length);
    if (Inputs == 2) bs[row] = Pack<VECTOR>::load(b + first + row * row_length);
  }
  FMHA_UNROLL
  for (int row = 0; row < Rows; ++row) {
    if (!is_inside(row)) continue;
    store(o + first + row * row_length, zip(as[row].widen(), bs[row].widen(), combine));
  }

  // The last few elements, which fill no vector.
  if (isa::block_index() != 0 || isa::thread_index() >= (elements & (VECTOR - 1))) return;
  const Index at = elements - 1 - isa::thread_index();
  const Pack<1> other = Inputs == 2 ? Pack<1>::load(b + at) : Pack<1>{};
  store(o + at, zip(Pack<1>::load(a + at).widen(), other.widen(), combine));
}

}  // namespace fmha::fused
