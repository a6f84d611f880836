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

/// What the families of manifests and of libraries have in common.
class UserFamily : public Family {
 public:
  UserFamily(const std::string& name, std::vector<Parameter> parameters)
      : name_(std::string(user_prefix) + name), parameters_(std::move(parameters)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::vector<std::string> parameters() const override;
  [[nodiscard]] std::vector<Config> own_points() const override;
  [[nodiscard]] bool computes(OpKind /*op*/) const override { return true; }
  /// The first feasible point that agrees with `given`.
  [[nodiscard]] Config complete(const Task& task, Config given) const override;

 private:
  std::string name_;
  std::vector<Parameter> parameters_;
};

}  // namespace fmha::user
