#pragma once

#include "device/family.hpp"
#include "hopper/plan.cuh"

namespace fmha {

constexpr int default_serving_grain = 2;

/// Of a tile: enough for one sequence to fill the GPU. The bits of `deterministic` depend on it.
[[nodiscard]] std::int64_t most_serving_parts(const Problem& problem);

[[nodiscard]] std::unique_ptr<Kernel> load_serving_kernel(const Task& task,
                                                          const hopper::Plan& plan, int grain,
                                                          bool uses_tma, std::string_view image);

}  // namespace fmha
