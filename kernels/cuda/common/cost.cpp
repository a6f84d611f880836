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

int padded_width(const Problem& p) {
  return round_up(static_cast<int>(width_of(p)), hopper::panel_features);
}

double share_of_width(const Problem& p, int width) {
  constexpr double share_that_follows_width = 0.54;
  const double own = round_up(static_cast<int>(p.head_dim + p.head_dim_v) / 2, 16);
  return 1 - share_that_follows_width * (1 - own / width);
}

double memory_us(const DeviceInfo& device, std::int64_t bytes) {
  constexpr double share_of_rated = 0.87;
  constexpr double gbps_of_an_h100 = 3352;
  return static_cast<double>(bytes) /
         (share_of_rated * 1e3 * device.memory_gbps.value_or(gbps_of_an_h100));
}

double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

}  // namespace fmha
