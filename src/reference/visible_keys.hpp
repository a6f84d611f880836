#pragma once

#include <algorithm>
#include <cstdint>

#include "problem/problem.hpp"

namespace fmha::reference {

/// The keys from `first` up to, but not including, `end`.
struct KeyRange {
  std::int64_t first;
  std::int64_t end;
};

/// The keys that the query at `position` sees. If it sees none, `first` equals `end`.
[[nodiscard]] inline KeyRange visible_keys(const Problem& problem, std::int64_t position) {
  if (problem.mask == Mask::none) return {0, problem.seqlen_k};
  const std::int64_t own_key =
      problem.mask == Mask::causal ? position + problem.seqlen_k - problem.seqlen_q : position;
  const std::int64_t first = problem.window ? own_key + 1 - *problem.window : 0;
  return {std::clamp<std::int64_t>(first, 0, problem.seqlen_k),
          std::clamp<std::int64_t>(own_key + 1, 0, problem.seqlen_k)};
}

}  // namespace fmha::reference
