#pragma once

#include <vector>

#include "problem/result.hpp"

namespace fmha {

// Both take at least one sample.

[[nodiscard]] double median(std::vector<double> samples);

/// The deviation is the samples' own (divided by n - 1), and 0 for a single one.
[[nodiscard]] Timing summarize(const std::vector<double>& samples_us);

}  // namespace fmha
