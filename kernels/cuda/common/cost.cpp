#include "common/cost.hpp"

#include <algorithm>
#include <cmath>

#include "common/host.hpp"
#include "hopper/plan.cuh"

namespace fmha {

JobKeys::JobKeys(const Problem& p, std::int64_t positions, std::int64_t tile_n,
                 std::int64_t parts) {
  const auto in_tiles = [&](std::int64_t keys) {
    return static_cast<double>(ceil_div(keys, tile_n * parts) * tile_n);
  };
  const std::int64_t keys = keys_in_use(p);
  const std::int64_t first_keys = std::max<std::int64_t>(keys - p.seqlen_q, 0) + positions;
  longest =
      in_tiles(std::min(keys, p.window.value_or(keys) + p.window_right.value_or(0) + positions));
  shortest = has_diagonal(p) ? std::min(in_tiles(first_keys), longest) : longest;
  mean = std::min((in_tiles(keys) + shortest) / 2, longest);
}

double JobKeys::of_busiest_block(double waves, double last_wave) const {
  if (waves < 1) return longest * last_wave;
  // The shortest jobs come last, and other blocks wait for them.
  return std::max(longest, waves * mean + (std::floor(waves) + last_wave - waves) * shortest);
}

int padded_width(const Problem& p) {
  return round_up(static_cast<int>(std::max(p.head_dim, p.head_dim_v)), hopper::panel_features);
}

double share_of_width(const Problem& p, int width) {
  constexpr double share_that_follows_width = 0.37;
  const double own = round_up(static_cast<int>(p.head_dim + p.head_dim_v) / 2, 16);
  return 1 - share_that_follows_width * (1 - own / width);
}

double memory_us(const Problem& p) {
  constexpr double byte_us = 0.345e-6;
  return static_cast<double>(bytes_of(p)) * byte_us;
}

double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

}  // namespace fmha
