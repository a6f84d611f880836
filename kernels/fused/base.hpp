#pragma once

#include "kernels/fused/constants.hpp"
#include "kernels/fused/operands.hpp"
#include "kernels/shipped_family.hpp"

namespace fmha::fused {

enum class Form { fused, separate };
constexpr std::array<std::string_view, 2> names(Form) { return {"fused", "separate"}; }

/// What the families of the fused ops have in common.
class FusedFamily : public ShippedFamily {
 public:
  FusedFamily(DeviceKind kind, Form form, std::vector<Range> parameters);

  [[nodiscard]] bool is_baseline() const override { return form_ == Form::separate; }
  [[nodiscard]] bool runs_unasked() const override { return is_baseline(); }
  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override;

 protected:
  [[nodiscard]] Form form() const { return form_; }

 private:
  Form form_;
};

[[nodiscard]] std::shared_ptr<const Family> cpu_family(Form form);
[[nodiscard]] std::shared_ptr<const Family> gpu_family(DeviceKind kind, Form form);

[[nodiscard]] Step step_of(const Problem& problem);

/// The tensors must be dense.
[[nodiscard]] Operands operands_of(const Problem& problem, std::span<const TensorView> tensors);

}  // namespace fmha::fused
