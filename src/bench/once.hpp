#pragma once

#include "bench/bench.hpp"

namespace fmha {

/// For profilers and sanitizers: launches each shape's config once, in this process, on tensors
/// with no guard bands, and checks the output on the host. Nothing is timed or stored. `store` may
/// be null.
[[nodiscard]] std::vector<Result> run_once(std::span<const Shape> shapes,
                                           const Conditions& conditions, const Bench& bench,
                                           const Store* store, Progress& progress);

}  // namespace fmha
