// The numbers in the activations, for the CPU and the GPUs alike. GPU kernels include this, so it
// includes nothing.
//
// Each activation is the gate times a factor from 0 to 1, computed so that nothing cancels:
//
//   silu       1 / (1 + 2^-t), with t = x · log2 e
//   gelu tanh  the same, with t = x · (gelu_linear + gelu_cubic · x²)
//   gelu erf   Φ(x), from its tail Φ(-|x|) = r · 2^(P(r) - x² · log2 e / 2), r = 1 / (1 + |x| / 4)
#pragma once

namespace fmha::fused {

enum class Step { silu, gelu_tanh, gelu_erf, norm };

constexpr float log2_e = 1.44269504F;
constexpr float gelu_linear = 2 * 0.797884561F * log2_e;  // 2 · sqrt(2 / π) · log2 e
constexpr float gelu_cubic = 0.044715F * gelu_linear;

constexpr float tail_slope = 0.25F;

/// P, highest power first: a least-squares fit at Chebyshev nodes for |x| up to 14, where the tail
/// leaves fp32's range. The tail comes out within 4e-6 of its size.
struct TailPolynomial {
  float coefficients[7] = {0.43092978F, -1.6828848F, 2.0298146F, -0.8348925F,
                           0.99700545F, 1.3816654F,  -3.3216409F};
};

}  // namespace fmha::fused
