#pragma once

#include <string>

#include "device/device_info.hpp"
#include "device/program.hpp"

namespace fmha::cuda {

// NVRTC is looked for at $FMHA_NVRTC, under $CUDA_HOME, on the loader's path, under
// /usr/local/cuda and in ../lib from the program. The first that suits the driver and the GPUs is
// taken. Without any, these throw MissingLibrary.

/// Throws MissingLibrary, with what is needed, unless code can be compiled for the GPU and loaded.
void require_usable(const DeviceInfo& device);

/// Differs between any two releases.
[[nodiscard]] std::string compiler_version();

/// Throws CompileError.
[[nodiscard]] Binary compile(const Program& program);

/// The same, through the compile cache in its default folder.
[[nodiscard]] Binary compile_cached(const Program& program);

/// Registers, static shared memory, spills and warnings, from the log of compile(): those of the
/// kernel with that symbol, else the most of any.
[[nodiscard]] Resources resources_in(const std::string& log, const std::string& symbol = "");

/// What programs for the device are compiled for: "sm_80", or "sm_90a" to have wgmma.
[[nodiscard]] std::string compile_target(const DeviceInfo& device);

}  // namespace fmha::cuda
