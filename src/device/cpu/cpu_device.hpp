#pragma once

#include <memory>

#include "device/device.hpp"

namespace fmha {

/// This machine's CPU, with as many threads as usable_threads() in host.hpp allows.
[[nodiscard]] std::unique_ptr<Device> open_cpu_device();

}  // namespace fmha
