#include "hopper/cost_model.hpp"

#include <algorithm>
#include <numeric>

#include "common/host.hpp"
#include "hopper/limits.hpp"
#include "hopper/waves.hpp"

namespace fmha {
namespace {

struct Tiles {
  int width;  ///< See padded_width().
  int tile_m;
  int tile_n;
  int occupancy;
  double job_us;
  double key_ns;
};

// Each is a program to compile, so those that seldom win by much are left out.
constexpr std::array all_tiles{
    Tiles{64, 64, 64, 1, 0.49, 5.97},    Tiles{64, 64, 64, 2, 0.55, 8.55},
    Tiles{64, 64, 128, 2, 0.84, 7.01},   Tiles{64, 128, 128, 1, 0.84, 7.54},
    Tiles{64, 192, 128, 1, 1.31, 9.49},  Tiles{64, 256, 64, 1, 1.05, 12.97},
    Tiles{128, 64, 64, 1, 0.70, 8.51},   Tiles{128, 64, 64, 2, 0.97, 10.99},
    Tiles{128, 128, 64, 1, 0.97, 11.00}, Tiles{128, 128, 128, 1, 1.13, 10.07},
    Tiles{128, 192, 64, 1, 1.21, 14.88}, Tiles{192, 64, 64, 1, 1.38, 9.40},
    Tiles{192, 128, 80, 1, 1.79, 12.88}, Tiles{256, 64, 64, 1, 1.47, 13.15},
    Tiles{256, 128, 64, 1, 1.38, 20.10}};

constexpr double start_us = 1.98;
constexpr double masked_job_factor = 1.215;
constexpr double saved_by_running_alone = 0.246;  // With room for two blocks.
constexpr double published_part_us = 1.935;
constexpr double merged_part_us = 0.318;

/// To bring so many keys of K and V from L2, which bounds short tiles.
double loading_us(const Problem& p, const hopper::Plan& plan, double keys) {
  constexpr double feature_us = 0.256e-6;
  constexpr double extra_if_unshared = 0.525;  // No other head's jobs read the same keys.
  constexpr double split_sector_factor = 2.93;
  const std::int64_t sharers = p.heads / p.kv_heads / plan.packed_heads;
  return keys * padded_width(p) * feature_us *
         (1 + extra_if_unshared / static_cast<double>(sharers)) *
         (p.head_dim % 16 != 0 ? split_sector_factor : 1);
}

double estimate_us(const Task& task, const Tiles& tiles, double least_us) {
  const Problem& p = task.problem;
  const hopper::Plan plan{
      .tile_m = tiles.tile_m,
      .tile_n = tiles.tile_n,
      .occupancy = tiles.occupancy,
      .packed_heads = std::gcd(static_cast<int>(p.heads / p.kv_heads), hopper::warp_rows)};
  const Waves waves = waves_of(task, plan, 0);
  const JobKeys keys(p, plan.tile_m / plan.packed_heads, plan.tile_n);
  const int units = task.device.id.units;
  const int resident = units * plan.occupancy;
  const auto rounds = static_cast<double>(ceil_div(waves.jobs, resident));
  const int last_parts = waves.jobs % resident * waves.splits;
  const auto last_rounds = static_cast<double>(ceil_div(last_parts, resident));
  const double busiest_keys =
      keys.of_busiest_block(static_cast<double>(waves.jobs) / resident, last_rounds / waves.splits);

  double block_us = rounds * tiles.job_us * (has_diagonal(p) ? masked_job_factor : 1) +
                    busiest_keys * tiles.key_ns / 1000;
  if (plan.occupancy > 1 && last_parts > 0 && last_parts <= units) {
    block_us *= 1 - saved_by_running_alone / rounds;
  }
  block_us *= share_of_width(p, tiles.width);
  if (waves.splits > 1) block_us += last_rounds * published_part_us + waves.splits * merged_part_us;
  return start_us + overlapped({block_us, least_us, loading_us(p, plan, waves.jobs * keys.mean)});
}

}  // namespace

TilesByCost hopper_tiles_by_cost(const Task& task) {
  const Problem& p = task.problem;
  const int width = padded_width(p);
  const double least_us = memory_us(p);
  TilesByCost by_cost;
  for (Tiles tiles : all_tiles) {
    if (tiles.width != width) continue;
    tiles.tile_n = std::min(tiles.tile_n, static_cast<int>(default_tile_n(p)));
    // FP8 weights take half the registers, which leaves room for more keys.
    if (has_fp8_weights(p)) tiles.tile_n = tiles.tile_m == 192 || width > 128 ? 96 : 128;
    Config config{
        {"tile_m", tiles.tile_m}, {"tile_n", tiles.tile_n}, {"occupancy", tiles.occupancy}};
    // The tallest tiles were fitted with this ring.
    if (tiles.tile_m == 256) config.emplace("stages", 4);
    by_cost.emplace(estimate_us(task, tiles, least_us), std::move(config));
  }
  return by_cost;
}

}  // namespace fmha
