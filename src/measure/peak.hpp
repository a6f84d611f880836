#pragma once

#include "device/device.hpp"

namespace fmha {

/// The device's peaks. Where it does not tell its memory's bandwidth, that is measured by a copy.
[[nodiscard]] Peak peak_of(Device& device);

}  // namespace fmha
