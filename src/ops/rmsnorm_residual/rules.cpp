// sum = x + residual, and o = gamma · sum / sqrt(mean(sum²) + eps).

#include "ops/rules.hpp"

namespace fmha {
namespace {

std::vector<TensorSpec> tensors(const Problem& p) {
  const auto matrix = [&](std::string_view name, Role role) {
    return contiguous_tensor(name, role, p.dtype, {p.rows, p.features});
  };
  std::vector specs{matrix("x", Role::input), matrix("residual", Role::input),
                    contiguous_tensor("gamma", Role::input, p.dtype, {p.features}),
                    matrix("o", Role::output)};
  if (p.write_residual) specs.push_back(matrix("sum", Role::output));
  return specs;
}

/// It adds the residual, squares, accumulates, and multiplies by the row's factor and by gamma.
std::int64_t flops(const Problem& p) { return 5 * p.rows * p.features; }

}  // namespace

const OpRules rmsnorm_residual_rules{complete_rowwise, tensors, flops, bytes_of_all_tensors};

}  // namespace fmha
