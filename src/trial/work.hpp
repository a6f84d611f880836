#pragma once

#include <span>
#include <vector>

#include "problem/problem.hpp"

namespace fmha {

/// What tuning a problem costs, in FLOPs. It depends on no machine.
[[nodiscard]] double work_of(const Problem& problem);

/// For each shape, which of `parts` parts of about equal work it falls in. The answer depends on
/// the set of problems alone, not on their order, labels or repeats.
[[nodiscard]] std::vector<int> split_by_work(std::span<const Shape> shapes, int parts);

}  // namespace fmha
