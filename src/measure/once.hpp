#pragma once

#include "measure/checker.hpp"

namespace fmha {

/// Makes one launch, on tensors with no guard bands, and gives the bytes of each output at its
/// tensor's place. Nothing else runs on the device, so that a profiler sees that launch alone.
[[nodiscard]] std::vector<std::string> launch_once(Device& device, Kernel& kernel,
                                                   const Problem& problem, const Case& inputs);

}  // namespace fmha
