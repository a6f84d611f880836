#pragma once

#include <optional>
#include <string_view>

#include "device/cuda/requirements.hpp"
#include "device/device_info.hpp"

namespace fmha::cuda {

/// Throws std::runtime_error with the reason if there is no driver, or it finds no GPU.
[[nodiscard]] int device_count();

/// The release of CUDA that the driver offers; nothing if there is no driver. Does not start it.
[[nodiscard]] std::optional<Release> offered_release();

/// Describes a GPU without making a context on it. Throws std::runtime_error with the reason if
/// there is no driver or no such GPU.
[[nodiscard]] DeviceInfo describe_device(int index);

[[nodiscard]] double memory_gbps(int capability, int clock_khz, int bus_bits);

/// A typical GPU of an architecture, "sm_90", for compiling with none present. Throws InputError.
[[nodiscard]] DeviceInfo describe_architecture(std::string_view arch);

/// The maker's dense 16-bit rate with FP32 accumulation, for the cards whose figure is known.
[[nodiscard]] std::optional<double> rated_tflops(const DeviceId& device);

}  // namespace fmha::cuda
