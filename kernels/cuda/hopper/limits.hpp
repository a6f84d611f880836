// What the main loop's registers allow, in each family that runs it.
#pragma once

#include <optional>
#include <string>

#include "hopper/plan.cuh"
#include "problem/problem.hpp"

namespace fmha {

/// Whether cuda/hopper multiplies V in FP8. With other heads, short sequences or few queries,
/// 16-bit weights are as fast or faster, and more exact.
[[nodiscard]] bool has_fp8_weights(const Problem& problem);

[[nodiscard]] std::int64_t default_tile_n(const Problem& problem);

[[nodiscard]] std::optional<std::string> too_many_registers(const Problem& problem,
                                                            const hopper::Plan& plan,
                                                            bool q_registers);

}  // namespace fmha
