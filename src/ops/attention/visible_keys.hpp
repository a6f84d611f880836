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

/// One sequence of a batch.
struct Sequence {
  Sequence(const Problem& problem, std::int64_t batch)
      : queries(problem.seqlens_q.empty() ? problem.seqlen_q : problem.seqlens_q[batch]),
        keys(problem.seqlens_k.empty() ? problem.seqlen_k : problem.seqlens_k[batch]),
        mask(problem.mask),
        window(problem.window) {}

  /// The keys that the query at `position` sees. If it sees none, as the padding of a ragged batch
  /// does, `first` equals `end`.
  [[nodiscard]] KeyRange visible_keys(std::int64_t position) const {
    if (position < 0 || position >= queries) return {0, 0};
    if (mask == Mask::none) return {0, keys};
    const std::int64_t own_key = mask == Mask::causal ? position + keys - queries : position;
    const std::int64_t first = window ? own_key + 1 - *window : 0;
    return {std::clamp<std::int64_t>(first, 0, keys),
            std::clamp<std::int64_t>(own_key + 1, 0, keys)};
  }

  std::int64_t queries;
  std::int64_t keys;
  Mask mask;
  std::optional<std::int64_t> window;
};

}  // namespace fmha::reference
