#pragma once

#include "device/family.hpp"

namespace fmha {

/// cuda/mma: attention with cp.async and mma.sync, for sm_80 and later.
[[nodiscard]] std::shared_ptr<const Family> cuda_mma_family();

}  // namespace fmha
