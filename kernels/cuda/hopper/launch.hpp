#pragma once

#include "device/family.hpp"
#include "hopper/plan.cuh"

namespace fmha {

[[nodiscard]] std::unique_ptr<Kernel> load_hopper_kernel(const Task& task, const hopper::Plan& plan,
                                                         std::string_view image);

}  // namespace fmha
