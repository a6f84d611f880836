#pragma once

#include "device/gpu/runtime.hpp"
#include "user/manifest.hpp"

namespace fmha::user {

/// A place among a launch's arguments that is filled in when the tensors are known.
struct Slot {
  std::size_t offset = 0;
  std::optional<std::size_t> tensor;  ///< Its index in tensors_of(); absent for the workspace.
};

struct MapSlot {
  std::size_t offset = 0;
  std::size_t tensor = 0;
  int box_positions = 0;
  int box_features = 0;
  int swizzle_bytes = 0;
};

/// A manifest's launch, worked out for one task and config.
struct Launch {
  gpu::Geometry geometry;
  int shared_bytes = 0;
  std::int64_t workspace_bytes = 0;
  std::vector<std::byte> bytes;      ///< The arguments, each aligned as C++ would.
  std::vector<std::size_t> offsets;  ///< Where each argument starts.
  std::vector<Slot> pointers;
  std::vector<MapSlot> maps;
};

/// Throws Refusal if a value is not whole, or is beyond the device.
[[nodiscard]] Launch plan_launch(const Manifest& manifest, const Task& task,
                                 Calculator& calculator);

/// The `sizeof` of what the kernel receives.
[[nodiscard]] std::size_t size_of(const Argument& argument);

/// `image` is the manifest's program, compiled, and the config is feasible.
[[nodiscard]] std::unique_ptr<Kernel> load_kernel(const Manifest& manifest, const Task& task,
                                                  const Config& config, std::string_view image);

}  // namespace fmha::user
