// sum = x + residual, and o = gamma · sum / sqrt(mean(sum²) + eps).

#include "ops/rules.hpp"

namespace fmha {
namespace {

std::vector<TensorSpec> tensors(const Problem& p) {
  const auto matrix = [&](std::string_view name, Role role, unsigned symmetries) {
    return contiguous_tensor(name, role, p.dtype, {p.rows, p.features}, symmetries);
  };
  std::vector specs{matrix("x", Role::input, 1), matrix("residual", Role::input, 1),
                    contiguous_tensor("gamma", Role::input, p.dtype, {p.features}, 2),
                    matrix("o", Role::output, 1 | 2)};
  if (p.write_residual) specs.push_back(matrix("sum", Role::output, 1));
  return specs;
}

/// It adds the residual, squares, accumulates, and multiplies by the row's factor and by gamma.
std::int64_t flops(const Problem& p) { return 5 * p.rows * p.features; }

}  // namespace

const OpRules rmsnorm_residual_rules{complete_rowwise, tensors, flops, bytes_of_all_tensors};

}  // namespace fmha
