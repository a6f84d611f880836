// GPU kernels include this, so it includes nothing.
#pragma once

namespace fmha::fused {

using Half = unsigned short;
using Index = long long;

/// The argument of every kernel.
struct Operands {
  const Half* a;      ///< The gate, or x.
  const Half* b;      ///< Up, or the residual.
  const Half* gamma;  ///< Null for a gated op.
  Half* o;
  Half* sum;  ///< Null without write_residual.
  Index elements;
  float eps;
};

}  // namespace fmha::fused
