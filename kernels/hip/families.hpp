#pragma once

#include "device/family.hpp"

namespace fmha {

/// hip/wmma: attention for RDNA 3 and 3.5, by single waves or by a pipeline of several.
[[nodiscard]] std::shared_ptr<const Family> hip_wmma_family();

/// hip/mfma: attention for CDNA 2 and later, with K and V staged through LDS.
[[nodiscard]] std::shared_ptr<const Family> hip_mfma_family();

}  // namespace fmha
