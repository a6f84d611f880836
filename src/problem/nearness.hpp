#pragma once

// The rule for which tuned problem answers another. Exported headers carry a copy of this
// namespace's text, so it must stay constexpr C++17 that needs these includes and no others.

#include <array>
#include <cstddef>
#include <cstdint>

namespace fmha::nearness {

/// batch, heads, kv_heads, seqlen_q, seqlen_k, rows and features; 0 where the op has no such size.
using Sizes = std::array<std::int64_t, 7>;
using Position = std::array<std::int32_t, 8>;

/// 4096 * log2(size), in whole numbers so that every machine and compiler gets the same.
constexpr std::int32_t doublings(std::int64_t size) {
  std::int32_t result = 0;
  while (size >> (result + 1) > 0) ++result;
  if ((size & (size - 1)) == 0) return 4096 * result;
  // In [1, 2), with 30 bits after the point. Each squaring gives one more bit of the logarithm.
  std::int64_t rest = result < 30 ? size << (30 - result) : size >> (result - 30);
  for (int bit = 0; bit < 12; ++bit) {
    rest = rest * rest >> 30;
    const std::int32_t carry = rest >> 31 > 0 ? 1 : 0;
    rest >>= carry;
    result = 2 * result + carry;
  }
  return result;
}

/// The best config follows from whether the queries fill a tile, then from how many tiles there are
/// to share among the multiprocessors, then from how long each runs. How a count of tiles comes
/// about, by batch, heads or length, matters little.
constexpr Position position_of(const Sizes& sizes) {
  const std::int32_t batch = doublings(sizes[0]);
  const std::int32_t heads = doublings(sizes[1]);
  const std::int32_t group = heads - doublings(sizes[2]);
  const std::int32_t queries = doublings(sizes[3]);
  constexpr std::int32_t tile = doublings(256);
  return {16 * (queries < tile ? queries : tile),
          8 * (group + queries < tile ? group + queries : tile),
          16 * (batch + heads + queries) + 4 * doublings(sizes[5]),
          8 * doublings(sizes[4]),
          2 * queries,
          group,
          batch,
          16 * doublings(sizes[6])};
}

constexpr std::int32_t distance(const Position& a, const Position& b) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  return sum;
}

/// Whether no size is above its limit. A limit of 0 is none.
constexpr bool is_within(const Sizes& sizes, const Sizes& limits) {
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (limits[i] != 0 && sizes[i] > limits[i]) return false;
  }
  return true;
}

/// Lower is better: the problem itself, then its own kind by distance, then fall-backs by distance.
constexpr std::int32_t rank_of(std::int32_t distance, bool is_exact, bool is_fallback) {
  return is_exact ? 0 : 1 + distance + (is_fallback ? 1 << 29 : 0);
}
constexpr std::int32_t unranked = INT32_MAX;

/// The first index of the lowest rank among those that are accepted, else `count`. To ask `accepts`
/// may be slow, so the lowest of all is tried first.
template <typename Rank, typename Accepts>
constexpr std::size_t best_of(std::size_t count, const Rank& rank, const Accepts& accepts) {
  for (bool asks_each = false;; asks_each = true) {
    std::size_t best = count;
    std::int32_t least = unranked;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int32_t own = rank(i);
      if (own >= least || (asks_each && !accepts(i))) continue;
      best = i;
      least = own;
    }
    if (asks_each || best == count || accepts(best)) return best;
  }
}

}  // namespace fmha::nearness
