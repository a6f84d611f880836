#pragma once

#include "device/family.hpp"

namespace fmha {

/// Also a base of each family whose default configs have been fitted to measurements. Such a
/// default is a better guess than a shipped winner of other sizes.
class FittedDefaults {
 public:
  virtual ~FittedDefaults() = default;

  /// Whether, with nothing tuned, a supported task is better left to the next family.
  [[nodiscard]] virtual bool yields(const Task& /*task*/) const { return false; }

  /// The time that the default is likely to take, if the family has a model for the task. Of two
  /// families that both have one, the quicker is chosen.
  [[nodiscard]] virtual std::optional<double> estimate_us(const Task& /*task*/) const {
    return std::nullopt;
  }
};

}  // namespace fmha
