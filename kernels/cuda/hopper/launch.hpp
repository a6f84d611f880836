#pragma once

#include "device/family.hpp"
#include "hopper/plan.cuh"

namespace fmha {

/// Whether a cluster's blocks take query heads that share K and V. They then need the same keys
/// under any mask, which neighbouring rows do not.
[[nodiscard]] bool cluster_spans_heads(const Problem& problem, int cluster);

[[nodiscard]] std::unique_ptr<Kernel> load_hopper_kernel(const Task& task, const hopper::Plan& plan,
                                                         int cluster, std::string_view image);

}  // namespace fmha
