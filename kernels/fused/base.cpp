#include "kernels/fused/base.hpp"

#include <bit>

#include "kernels/fused/family.hpp"
#include "problem/embedded.hpp"
#include "problem/fused.hpp"
#include "problem/text.hpp"

namespace fmha {

std::span<const EmbeddedFile> fused_kernel_files();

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

FusedFamily::FusedFamily(DeviceKind kind, Form form) : kind_(kind), form_(form) {
  std::string everything;
  for (const SourceFile& file : sources()) everything += file.text;
  source_hash_ = content_hash(everything);
}

std::string FusedFamily::name() const {
  return std::string(name_of(kind_)) + "/" + std::string(name_of(form_));
}

std::optional<std::string> FusedFamily::unsupported(const Task& task) const {
  if (!computes(task.problem.op)) return "op must be swiglu, geglu or rmsnorm_residual";
  if (const auto reason = infeasible(task, complete(task, {}))) return "rows: " + *reason;
  return std::nullopt;
}

std::vector<SourceFile> FusedFamily::sources() const {
  constexpr std::string_view folder = "kernels/fused/";
  std::vector<SourceFile> files;
  for (auto [name, text] : fused_kernel_files()) {
    if (name.starts_with(folder)) name.remove_prefix(folder.size());
    const bool is_for_cpu = name.find("cpu/") != std::string_view::npos;
    if (kind_ == DeviceKind::cpu ? name.starts_with("gpu/") : is_for_cpu) continue;
    files.push_back({std::string(name), std::string(text)});
  }
  return files;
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

std::optional<std::string> no_power_of_two(const Config& config, const char* name,
                                           std::int64_t least, std::int64_t most) {
  const std::int64_t value = config.at(name);
  if (value >= least && value <= most && std::has_single_bit<std::uint64_t>(value)) return {};
  return std::string(name) + " (" + std::to_string(value) + ") must be a power of two from " +
         std::to_string(least) + " to " + std::to_string(most);
}

}  // namespace fmha::fused
