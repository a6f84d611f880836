#include "kernels/fused/base.hpp"

#include "kernels/families.hpp"
#include "ops/rowwise_tensors.hpp"

namespace fmha {

std::span<const EmbeddedFile> fused_cpu_files();
std::span<const EmbeddedFile> fused_gpu_files();

Families fused_families() {
  Families families;
  for (const fused::Form form : {fused::Form::fused, fused::Form::separate}) {
    families.push_back(fused::gpu_family(DeviceKind::cuda, form));
    families.push_back(fused::gpu_family(DeviceKind::hip, form));
    families.push_back(fused::cpu_family(form));
  }
  return families;
}

}  // namespace fmha

namespace fmha::fused {

FusedFamily::FusedFamily(DeviceKind kind, Form form, std::vector<Range> parameters)
    : ShippedFamily({std::string(name_of(kind)) + "/" + std::string(name_of(form)),
                     kind,
                     {key_lists::sizes, key_lists::fused_ops},
                     std::move(parameters),
                     kind == DeviceKind::cpu ? fused_cpu_files() : fused_gpu_files()}),
      form_(form) {}

std::optional<std::string> FusedFamily::beyond_limits(const Task& task) const {
  if (const auto reason = infeasible(task, complete(task, {}))) return "rows: " + *reason;
  return std::nullopt;
}

Step step_of(const Problem& problem) {
  if (problem.op == OpKind::rmsnorm_residual) return Step::norm;
  if (problem.op == OpKind::swiglu) return Step::silu;
  return problem.gelu == Gelu::tanh ? Step::gelu_tanh : Step::gelu_erf;
}

Operands operands_of(const Problem& problem, std::span<const TensorView> tensors) {
  const auto data = [&](std::size_t tensor) { return static_cast<Half*>(tensors[tensor].data); };
  const bool is_norm = problem.op == OpKind::rmsnorm_residual;
  return {.a = is_norm ? data(norm_x) : data(gated_gate),
          .b = is_norm ? data(norm_residual) : data(gated_up),
          .gamma = is_norm ? data(norm_gamma) : nullptr,
          .o = is_norm ? data(norm_o) : data(gated_o),
          .sum = problem.write_residual ? data(norm_sum) : nullptr,
          .elements = problem.rows * problem.features,
          .eps = static_cast<float>(problem.eps)};
}

}  // namespace fmha::fused
