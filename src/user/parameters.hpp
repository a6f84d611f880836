#pragma once

#include <string>
#include <vector>

#include "device/family.hpp"

namespace fmha::user {

/// A parameter of a user's kernel, with the values to search.
struct Parameter {
  std::string name;
  std::vector<std::int64_t> values;
};

/// Why these cannot be a kernel's parameters; nothing if they can.
[[nodiscard]] std::optional<std::string> fault_in(const std::vector<Parameter>& parameters);

/// Why a kernel cannot have this name; nothing if it can.
[[nodiscard]] std::optional<std::string> fault_in_name(const std::string& name);

/// All that a kernel written for the first release can know of: what `any` means in a manifest, and
/// what a library is asked about.
[[nodiscard]] inline Supports first_release_keys() {
  using namespace key_lists;
  return {sizes, dense_attention, attention_features, fused_ops,
          "op=attention|swiglu|geglu|rmsnorm_residual"};
}

/// What the families of manifests and of libraries have in common.
class UserFamily : public Family {
 public:
  UserFamily(const std::string& name, std::vector<Parameter> parameters, Supports supports)
      : Family(std::move(supports)),
        name_(std::string(user_prefix) + name),
        parameters_(std::move(parameters)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::vector<std::string> parameters() const override;
  [[nodiscard]] std::vector<Config> own_points() const override;
  /// The first feasible point that agrees with `given`.
  [[nodiscard]] Config complete(const Task& task, Config given) const override;

 private:
  std::string name_;
  std::vector<Parameter> parameters_;
};

}  // namespace fmha::user
