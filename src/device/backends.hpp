// The one place that knows every kind of device.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "device/device.hpp"
#include "device/program.hpp"

namespace fmha {

/// This machine's devices of a kind, in the order of their indices. Throws std::runtime_error with
/// the reason if there is none, or their driver or compiler is missing.
[[nodiscard]] std::vector<DeviceInfo> find_devices(DeviceKind kind);

/// A typical GPU of an architecture, for compiling with none present. Throws InputError.
[[nodiscard]] DeviceInfo find_architecture(std::string_view arch);

[[nodiscard]] std::unique_ptr<Device> open_device(DeviceKind kind, int index);

/// Compiles in this process, through the compile cache. Throws CompileError.
[[nodiscard]] Binary compile_for(DeviceKind kind, const Program& program);

/// What the compiler says that a kernel takes.
[[nodiscard]] Resources resources_of(DeviceKind kind, const Binary& binary);

}  // namespace fmha
