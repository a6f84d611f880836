#pragma once

#include <filesystem>

#include "device/device.hpp"
#include "device/program.hpp"

namespace fmha::hip {

/// Makes the GPU current on this thread. `info` comes from describe_device().
[[nodiscard]] std::unique_ptr<Device> open_device(const DeviceInfo& info);

/// The kernels that the device itself runs.
[[nodiscard]] Program utility_program(const DeviceInfo& info);

/// The compute units' clock, as the amdgpu driver shows it under a GPU's folder in sysfs.
[[nodiscard]] std::optional<int> clock_mhz(const std::filesystem::path& pci_folder);

}  // namespace fmha::hip
