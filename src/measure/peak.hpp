#pragma once

#include "device/device.hpp"

namespace fmha {

/// The device's peaks. Where it does not tell its memory's bandwidth, that is measured by a copy.
[[nodiscard]] Peak peak_of(Device& device);

/// How a call's time beats the peaks by more than a boosted clock could; nothing if it does not.
/// The memory's counts only on a cold cache, and only for the inputs, as writes may stay in the
/// cache.
[[nodiscard]] std::optional<std::string> beyond_peak(const Problem& problem, CacheMode cache,
                                                     double time_us, const Peak& peak);

}  // namespace fmha
