#pragma once

#include "problem/op.hpp"

namespace fmha {

/// A tensor in an application's memory. No stride is negative.
struct Region {
  const void* data;
  Extents sizes;
  Extents strides;
  std::int64_t element_bytes;
};

/// Whether the two share a byte. Tensors that are interleaved in one buffer do not. For strides so
/// tangled that it would take long to tell, the answer is no.
[[nodiscard]] bool overlap(const Region& a, const Region& b);

}  // namespace fmha
