#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace fmha::input {

// An axis is anything with a vector of `values`, which is not empty.

/// The number of ways to pick a value of each axis. It stops growing at 2^31, above every limit.
template <typename Axis>
[[nodiscard]] std::int64_t count_combinations(const std::vector<Axis>& axes) {
  constexpr std::int64_t ceiling = std::numeric_limits<std::int32_t>::max();
  std::int64_t count = 1;
  for (const Axis& axis : axes) count = std::min(count * std::ssize(axis.values), ceiling);
  return count;
}

/// Calls `visit(axis, value)` with each axis's value in the `index`-th combination. The last axis
/// varies fastest, as in nested loops.
template <typename Axis, typename Visit>
void visit_combination(const std::vector<Axis>& axes, std::int64_t index, const Visit& visit) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    visit(*axis, axis->values[index % std::ssize(axis->values)]);
    index /= std::ssize(axis->values);
  }
}

}  // namespace fmha::input
