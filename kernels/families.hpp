#pragma once

#include "device/family.hpp"

namespace fmha {

/// Every kernel family that ships with the programs, in the order that breaks ties.
[[nodiscard]] Families shipped_families();

}  // namespace fmha
