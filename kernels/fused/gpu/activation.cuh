#pragma once

#include "constants.hpp"
#include "gpu/isa/isa.cuh"

namespace fmha::fused {

constexpr Step step = static_cast<Step>(STEP);

FMHA_DEVICE float normal_cdf(float x) {
  const float r = isa::reciprocal(1 + tail_slope * (x < 0 ? -x : x));
  constexpr TailPolynomial polynomial;
  float exponent = 0;
  FMHA_UNROLL
  for (const float coefficient : polynomial.coefficients) exponent = exponent * r + coefficient;
  const float tail = r * isa::exp2(exponent - log2_e / 2 * x * x);
  return x < 0 ? tail : 1 - tail;
}

/// A very negative gate makes the power infinite, and so the factor 0.
FMHA_DEVICE float activation(float x) {
  if (step == Step::gelu_erf) return x * normal_cdf(x);
  const float slope = step == Step::silu ? log2_e : gelu_linear + gelu_cubic * x * x;
  return x * isa::reciprocal(1 + isa::exp2(-slope * x));
}

}  // namespace fmha::fused
