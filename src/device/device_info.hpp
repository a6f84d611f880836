#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "problem/result.hpp"

namespace fmha {

enum class DeviceKind { cpu, cuda, hip };
constexpr std::array<std::string_view, 3> names(DeviceKind) { return {"cpu", "cuda", "hip"}; }

/// What a kernel family may know of the device it plans for. With `--compile-only` it is made from
/// the architecture's name alone.
struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;
  DeviceId id;
  std::string driver;
  int compute_capability = 0;     ///< 90 for sm_90; 0 unless CUDA.
  std::int64_t memory_bytes = 0;  ///< What can be allocated.
  std::int64_t cache_bytes = 0;   ///< The last level, all of it.
  std::int64_t shared_bytes = 0;  ///< Shared memory on one multiprocessor; 0 on a CPU.
  /// The memory's rated bandwidth, if a CUDA driver tells it.
  std::optional<double> memory_gbps;
};

}  // namespace fmha
