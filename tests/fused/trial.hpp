#pragma once

// Runs the fused families as the tuner does: on normal and sharp inputs, between guard bands, and
// against the reference.

#include <functional>

#include "device/device.hpp"
#include "device/family.hpp"

namespace fmha::test {

struct FusedCase {
  std::string shape;
  Config config;  ///< For a GPU. The rest of it is the default.
};

/// Every op and dtype, at widths and configs that reach each path of the GPU kernels.
[[nodiscard]] std::vector<FusedCase> fused_cases();

[[nodiscard]] std::shared_ptr<const Family> fused_family(const std::string& name);

using Loader = std::function<std::unique_ptr<Kernel>(const Family&, const Task&, const Config&)>;

/// What goes wrong, in words; empty if nothing does. `device` holds the tensors, and the family
/// plans for `info`.
[[nodiscard]] std::string failure_of(const std::string& family, const FusedCase& line,
                                     Device& device, const DeviceInfo& info, const Loader& load);

}  // namespace fmha::test
