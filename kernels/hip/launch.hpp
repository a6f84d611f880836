#pragma once

#include "common/plan.cuh"
#include "device/family.hpp"

namespace fmha {

/// Why the kernels' 32-bit indices, or a launch's, cannot hold the problem.
[[nodiscard]] std::optional<std::string> too_large_for_hip(const Problem& problem);

/// A launch throws InputError if the kernels cannot address one of its tensors.
[[nodiscard]] std::unique_ptr<Kernel> load_hip_kernel(const Problem& problem, const amd::Plan& plan,
                                                      std::string_view image);

}  // namespace fmha
