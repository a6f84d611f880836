#pragma once

#include "device/family.hpp"
#include "hopper/plan.cuh"

namespace fmha {

[[nodiscard]] std::unique_ptr<Kernel> load_serving_kernel(const Task& task,
                                                          const hopper::Plan& plan, int grain,
                                                          bool uses_tma, std::string_view image);

}  // namespace fmha
