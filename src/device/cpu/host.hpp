#pragma once

// What Linux says about this machine. `root` is the folder that holds proc/ and sys/.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace fmha::cpu {

[[nodiscard]] std::string model_name(const std::filesystem::path& root = "/");

/// The whole CPUs, one at least, that this process's control groups allow; nothing if unlimited.
[[nodiscard]] std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

/// OMP_NUM_THREADS if it is set; else the CPUs this process may run on, within its quota.
[[nodiscard]] int usable_threads();

/// The memory that can be taken without swapping and within the control groups' limits.
[[nodiscard]] std::int64_t available_memory_bytes(const std::filesystem::path& root = "/");

/// All caches of the last level together.
[[nodiscard]] std::int64_t last_level_cache_bytes(const std::filesystem::path& root = "/");

}  // namespace fmha::cpu
