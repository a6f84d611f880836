// How a problem is cut into blocks of threads. A config with `first_threads` and `first_rows` is
// the separate form's: those are its first kernel's `threads` and `rows_per_block`.
#pragma once

#include "device/gpu/function.hpp"
#include "kernels/fused/base.hpp"

namespace fmha::fused {

constexpr int least_threads = 32;  ///< In a block, and on a row of the norm.
constexpr int most_threads = 1024;
constexpr int widest_vector = 8;
constexpr int most_rows = 8;

struct Launch {
  const char* kernel;
  gpu::Grid grid;
};

[[nodiscard]] Config with_default_blocks(const Task& task, Form form, Config given);

/// Why a config whose values are in range is infeasible; nothing if it is not.
[[nodiscard]] std::optional<std::string> why_no_blocks(const Problem& problem,
                                                       const Config& config);

/// One for each kernel, in order.
[[nodiscard]] std::vector<Launch> launches_of(const Problem& problem, const Config& config);

}  // namespace fmha::fused
