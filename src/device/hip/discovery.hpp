#pragma once

#include <optional>
#include <string_view>

#include "device/device_info.hpp"

// For an AMD GPU, DeviceInfo's units are compute units, its shared bytes are the LDS that one block
// can have, and its cache is the Infinity Cache where there is one.

namespace fmha::hip {

/// Throws std::runtime_error with the reason if there is no runtime, or it finds no GPU.
[[nodiscard]] int device_count();

/// Throws std::runtime_error with the reason if there is no runtime or no such GPU.
[[nodiscard]] DeviceInfo describe_device(int index);

/// A typical GPU of an architecture, "gfx1151", for compiling with none present. Throws InputError.
[[nodiscard]] DeviceInfo describe_architecture(std::string_view arch);

/// The maker's dense 16-bit matrix rate and memory bandwidth, for the cards whose figures are
/// known.
[[nodiscard]] std::optional<Peak> rated_peak(const DeviceId& device);

}  // namespace fmha::hip
