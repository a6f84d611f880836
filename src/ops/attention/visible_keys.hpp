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
        window(problem.window),
        window_right(problem.window_right) {}

  /// The key at a query's own position, which may lie outside the sequence.
  [[nodiscard]] std::int64_t own_key(std::int64_t position) const {
    return mask == Mask::causal_top_left ? position : position + keys - queries;
  }

  /// The keys that the query at `position` sees. If it sees none, as the padding of a ragged batch
  /// does, `first` equals `end`.
  [[nodiscard]] KeyRange visible_keys(std::int64_t position) const {
    if (position < 0 || position >= queries) return {0, 0};
    if (mask == Mask::none && !window_right) return {0, keys};
    const std::int64_t next = own_key(position) + 1;
    const std::int64_t first = window ? next - *window : 0;
    return {std::clamp<std::int64_t>(first, 0, keys),
            std::clamp<std::int64_t>(next + window_right.value_or(0), 0, keys)};
  }

  std::int64_t queries;
  std::int64_t keys;
  Mask mask;
  std::optional<std::int64_t> window;
  std::optional<std::int64_t> window_right;
};

}  // namespace fmha::reference
