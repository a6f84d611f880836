#pragma once

#include "device/family.hpp"
#include "kernels/fused/constants.hpp"
#include "kernels/fused/operands.hpp"

namespace fmha::fused {

enum class Form { fused, separate };
constexpr std::array<std::string_view, 2> names(Form) { return {"fused", "separate"}; }

/// What the families of the fused ops have in common.
class FusedFamily : public Family {
 public:
  FusedFamily(DeviceKind kind, Form form);

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] DeviceKind device_kind() const override { return kind_; }
  [[nodiscard]] bool is_baseline() const override { return form_ == Form::separate; }
  [[nodiscard]] bool runs_unasked() const override { return is_baseline(); }
  [[nodiscard]] bool computes(OpKind op) const override { return op != OpKind::attention; }
  [[nodiscard]] std::string source_hash() const override { return source_hash_; }
  [[nodiscard]] std::optional<std::string> unsupported(const Task& task) const override;

 protected:
  [[nodiscard]] Form form() const { return form_; }
  /// The files under kernels/fused that the device's kernels are made of, named from there.
  [[nodiscard]] std::vector<SourceFile> sources() const;

 private:
  DeviceKind kind_;
  Form form_;
  std::string source_hash_;
};

[[nodiscard]] std::shared_ptr<const Family> cpu_family(Form form);
[[nodiscard]] std::shared_ptr<const Family> gpu_family(DeviceKind kind, Form form);

[[nodiscard]] Step step_of(const Problem& problem);

/// The tensors must be dense.
[[nodiscard]] Operands operands_of(const Problem& problem, std::span<const TensorView> tensors);

/// Why a parameter is not a power of two from `least` to `most`.
[[nodiscard]] std::optional<std::string> no_power_of_two(const Config& config, const char* name,
                                                         std::int64_t least, std::int64_t most);

}  // namespace fmha::fused
