#pragma once

#include "hopper/waves.hpp"

namespace fmha {

[[nodiscard]] std::unique_ptr<Kernel> load_hopper_kernel(const Task& task, const hopper::Plan& plan,
                                                         const Waves& waves,
                                                         std::string_view image);

}  // namespace fmha
