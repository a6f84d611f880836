#pragma once

#include "device/device.hpp"

namespace fmha::cuda {

/// Makes a context on the GPU, current on this thread. `info` comes from describe_device().
[[nodiscard]] std::unique_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace fmha::cuda
