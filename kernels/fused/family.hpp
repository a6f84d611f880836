#pragma once

#include "device/family.hpp"

namespace fmha {

/// For each kind of device, `<kind>/fused`, and the baseline `<kind>/separate`, which does the same
/// work in two kernels.
[[nodiscard]] Families fused_families();

}  // namespace fmha
