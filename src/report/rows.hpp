#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "problem/result.hpp"

namespace fmha::report {

struct Speedup {
  std::string baseline;
  double ratio = 0;  ///< The baseline's median time over the row's.
};

/// A result, with what a report adds to it.
struct Row {
  const Result* result = nullptr;
  std::vector<Speedup> speedups;  ///< The fastest baseline first.
  std::string_view match;         ///< Empty unless the row answers a query.
};

/// Whether the result has times that count.
[[nodiscard]] bool is_timed(const Result& result);

/// The rows point into `results`.
[[nodiscard]] std::vector<Row> rows_of(std::span<const Result> results);

}  // namespace fmha::report
