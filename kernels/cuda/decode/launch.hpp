#pragma once

#include "decode/plan.cuh"
#include "device/family.hpp"

namespace fmha {

[[nodiscard]] std::unique_ptr<Kernel> load_decode_kernel(const Problem& problem,
                                                         const decode::Plan& plan, int splits,
                                                         std::string_view image);

}  // namespace fmha
