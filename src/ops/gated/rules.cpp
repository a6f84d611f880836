// SwiGLU and GeGLU: o = activation(gate) · up.

#include "ops/rules.hpp"

namespace fmha {
namespace {

std::vector<TensorSpec> tensors(const Problem& p) {
  return {contiguous_tensor("gate", Role::input, p.dtype, {p.rows, p.features}),
          contiguous_tensor("up", Role::input, p.dtype, {p.rows, p.features}, 1),
          contiguous_tensor("o", Role::output, p.dtype, {p.rows, p.features}, 1)};
}

/// The activation counts as one operation, and its product with `up` as another.
std::int64_t flops(const Problem& p) { return 2 * p.rows * p.features; }

}  // namespace

const OpRules swiglu_rules{complete_rowwise, tensors, flops, bytes_of_all_tensors};
const OpRules geglu_rules{complete_rowwise, tensors, flops, bytes_of_all_tensors};

}  // namespace fmha
