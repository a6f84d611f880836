// A kernel lasts as long as its busiest block, which pays for each job and for each key, unless the
// memory is slower. The constants are a least-squares fit of the logarithm of that time to a sweep
// on an H200: see "Without tuning" in docs/benchmarks.md.

#include "hopper/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "common/host.hpp"
#include "hopper/limits.hpp"
#include "hopper/waves.hpp"

namespace fmha {
namespace {

struct Tiles {
  int width;  ///< The larger head dim, in whole panels.
  int tile_m;
  int tile_n;
  int occupancy;
  double job_us;
  double key_ns;
};

// Each is a program to compile, so those that seldom win by much are left out.
constexpr std::array all_tiles{
    Tiles{64, 64, 64, 1, 0.52, 6.05},    Tiles{64, 64, 64, 2, 0.66, 8.93},
    Tiles{64, 64, 128, 2, 0.97, 7.47},   Tiles{64, 128, 128, 1, 1.01, 7.25},
    Tiles{64, 192, 128, 1, 1.35, 9.42},  Tiles{64, 256, 64, 1, 1.16, 12.83},
    Tiles{128, 64, 64, 1, 0.76, 8.49},   Tiles{128, 64, 64, 2, 1.05, 12.70},
    Tiles{128, 128, 64, 1, 0.97, 11.16}, Tiles{128, 128, 128, 1, 1.22, 10.16},
    Tiles{128, 192, 64, 1, 1.27, 14.56}, Tiles{192, 64, 64, 1, 1.20, 10.27},
    Tiles{192, 128, 80, 1, 1.51, 13.73}, Tiles{256, 64, 64, 1, 1.65, 14.38},
    Tiles{256, 128, 64, 1, 1.78, 20.37}};

constexpr double masked_job_factor = 1.12;
constexpr double saved_by_running_alone = 0.28;  // With room for two blocks.
constexpr double share_that_follows_width = 0.37;
constexpr double split_us = 2.9;
constexpr double merged_element_us = 0.226 / (128 * 128);
constexpr double byte_us = 0.247e-6;

/// What the busiest block gets through.
struct Load {
  double jobs;
  double keys;
  double share_alone;  ///< Of its time, with no other block on its multiprocessor.
};

Load busiest_block(const Task& task, const hopper::Plan& plan, const Waves& waves) {
  const Problem& p = task.problem;
  const auto in_tiles = [&](std::int64_t keys) {
    return static_cast<double>(ceil_div(keys, plan.tile_n) * plan.tile_n);
  };
  const std::int64_t keys = keys_in_use(p);
  const int positions = plan.tile_m / plan.packed_heads;
  const double longest =
      in_tiles(std::min(keys, p.window.value_or(keys) + p.window_right.value_or(0) + positions));
  const std::int64_t first_keys = std::max<std::int64_t>(keys - p.seqlen_q, 0) + positions;
  const double shortest = has_diagonal(p) ? std::min(in_tiles(first_keys), longest) : longest;
  const double mean = std::min((in_tiles(keys) + shortest) / 2, longest);

  const int units = task.device.id.units;
  const int resident = units * plan.occupancy;
  const int last_parts = waves.jobs % resident * waves.splits;
  const double last_wave = static_cast<double>(ceil_div(last_parts, resident)) / waves.splits;
  const auto rounds = static_cast<double>(ceil_div(waves.jobs, resident));
  const double alone = plan.occupancy > 1 && last_parts > 0 && last_parts <= units ? 1 / rounds : 0;
  if (waves.jobs < resident) return {rounds, longest * last_wave, alone};
  // The shortest jobs come last, and other blocks wait for them.
  const double even_share = static_cast<double>(waves.jobs) / resident;
  const double excess = std::floor(even_share) + last_wave - even_share;
  return {rounds, std::max(longest, even_share * mean + excess * shortest), alone};
}

double estimate_us(const Task& task, const Tiles& tiles, double memory_us) {
  const Problem& p = task.problem;
  const hopper::Plan plan{
      .tile_m = tiles.tile_m,
      .tile_n = tiles.tile_n,
      .occupancy = tiles.occupancy,
      .packed_heads = std::gcd(static_cast<int>(p.heads / p.kv_heads), hopper::warp_rows)};
  const Waves waves = waves_of(task, plan, 0);
  const Load load = busiest_block(task, plan, waves);
  const double width = round_up(static_cast<int>(p.head_dim + p.head_dim_v) / 2, 16);

  double time_us = load.jobs * tiles.job_us * (has_diagonal(p) ? masked_job_factor : 1) +
                   load.keys * tiles.key_ns / 1000;
  time_us *= 1 - saved_by_running_alone * load.share_alone;
  time_us *= 1 - share_that_follows_width * (1 - width / tiles.width);
  if (waves.splits > 1)
    time_us += split_us + merged_element_us * waves.splits * plan.tile_m * width;
  // A smooth maximum, as the two overlap only in part.
  return std::sqrt(std::hypot(time_us * time_us, memory_us * memory_us));
}

}  // namespace

std::vector<Config> hopper_tiles_by_cost(const Task& task) {
  const Problem& p = task.problem;
  const int width =
      round_up(static_cast<int>(std::max(p.head_dim, p.head_dim_v)), hopper::panel_features);
  const double memory_us = static_cast<double>(bytes_of(p)) * byte_us;
  std::multimap<double, Tiles> by_cost;
  for (Tiles tiles : all_tiles) {
    if (tiles.width != width) continue;
    tiles.tile_n = std::min(tiles.tile_n, static_cast<int>(default_tile_n(p)));
    // FP8 weights take half the registers, which leaves room for more keys.
    if (has_fp8_weights(p)) tiles.tile_n = tiles.tile_m == 192 || width > 128 ? 96 : 128;
    by_cost.emplace(estimate_us(task, tiles, memory_us), tiles);
  }
  std::vector<Config> configs;
  configs.reserve(by_cost.size());
  for (const auto& [cost, tiles] : by_cost) {
    configs.push_back(
        {{"tile_m", tiles.tile_m}, {"tile_n", tiles.tile_n}, {"occupancy", tiles.occupancy}});
    // The tallest tiles were fitted with this ring.
    if (tiles.tile_m == 256) configs.back().emplace("stages", 4);
  }
  return configs;
}

}  // namespace fmha
