// Defaults, tensors and counts of the row-wise ops around attention.

#include "problem/op_rules.hpp"

namespace fmha {
namespace {

void complete(Problem& p) {
  require_size("rows", p.rows);
  require_size("features", p.features);
  require_positive("eps", p.eps);
  require_countable({p.rows, p.features});
}

std::vector<TensorSpec> tensors(const Problem& p) {
  const auto matrix = [&](std::string_view name, Role role) {
    return contiguous_tensor(name, role, p.dtype, {p.rows, p.features});
  };
  if (p.op != OpKind::rmsnorm_residual) {
    return {matrix("gate", Role::input), matrix("up", Role::input), matrix("o", Role::output)};
  }
  std::vector specs{matrix("x", Role::input), matrix("residual", Role::input),
                    contiguous_tensor("gamma", Role::input, p.dtype, {p.features}),
                    matrix("o", Role::output)};
  if (p.write_residual) specs.push_back(matrix("sum", Role::output));
  return specs;
}

/// An activation counts as one operation, and its product with `up` as another. The norm adds the
/// residual, squares, accumulates, and multiplies by the row's factor and by gamma.
std::int64_t flops(const Problem& p) {
  return p.rows * p.features * (p.op == OpKind::rmsnorm_residual ? 5 : 2);
}

std::int64_t bytes(const Problem& p) {
  std::int64_t total = 0;
  for (const TensorSpec& spec : tensors(p)) total += spec.bytes();
  return total;
}

}  // namespace

const OpRules fused_rules{complete, tensors, flops, bytes};

}  // namespace fmha
