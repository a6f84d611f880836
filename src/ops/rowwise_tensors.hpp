#pragma once

#include <cstddef>

namespace fmha {

/// The places of the fused ops' tensors in tensors_of().
enum GatedTensor : std::size_t { gated_gate, gated_up, gated_o };
/// `norm_sum` is there with `write_residual` only.
enum NormTensor : std::size_t { norm_x, norm_residual, norm_gamma, norm_o, norm_sum };

}  // namespace fmha
