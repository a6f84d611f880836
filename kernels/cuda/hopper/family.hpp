#pragma once

#include "device/family.hpp"

namespace fmha {

/// cuda/hopper: warp-specialised attention with TMA and wgmma, for sm_90.
[[nodiscard]] std::shared_ptr<const Family> cuda_hopper_family();

}  // namespace fmha
