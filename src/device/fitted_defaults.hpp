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
};

}  // namespace fmha
