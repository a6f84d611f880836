#include "serving/cost_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/host.hpp"
#include "hopper/limits.hpp"
#include "serving/launch.hpp"

namespace fmha {
namespace {

struct Tiles {
  int width;  ///< The most that padded_width() may be.
  int tile_m;
  int tile_n;
  double job_us;
  double key_ns;
};

constexpr std::array all_tiles{Tiles{64, 64, 128, 1.31, 5.27},    Tiles{64, 128, 128, 1.65, 7.59},
                               Tiles{128, 64, 64, 1.29, 8.43},    Tiles{128, 128, 64, 2.41, 10.79},
                               Tiles{128, 128, 128, 2.27, 10.33}, Tiles{128, 192, 64, 3.95, 14.66},
                               Tiles{256, 64, 64, 2.14, 13.69},   Tiles{256, 128, 64, 3.25, 19.96}};

constexpr double published_feature_us = 2.45 / 128;
constexpr double merged_element_us = 1.31 / (128 * 128);

/// What Survey::parts_of() comes to on the device, for so many equal tiles.
std::int64_t parts_of(const Task& task, std::int64_t tiles, std::int64_t tile_rows, double keys) {
  constexpr double least_part_keys = 256;
  const double per_strip = 1 / static_cast<double>(ceil_div(tile_rows, hopper::warp_rows));
  const double wanted = std::max(default_serving_grain * per_strip, 1.0) * task.device.id.units /
                        static_cast<double>(tiles);
  const double worthwhile = std::max(per_strip, 0.25) * keys / least_part_keys;
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(1.001 * std::min(wanted, worthwhile)),
                                  1, most_serving_parts(task.problem));
}

double estimate_us(const Task& task, const Tiles& tiles, double least_us) {
  const Problem& p = task.problem;
  const std::int64_t positions = tiles.tile_m * p.kv_heads / p.heads;
  const std::int64_t tile_rows = std::min<std::int64_t>(packed_rows(p), tiles.tile_m);
  const std::int64_t count = packed_tiles(p, tiles.tile_m);
  const std::int64_t parts =
      parts_of(task, count, tile_rows, JobKeys(p, positions, tiles.tile_n).longest);
  const double waves = static_cast<double>(count * parts) / task.device.id.units;
  const JobKeys keys(p, positions, tiles.tile_n, parts);
  // The shortest jobs come last, and other blocks wait for them.
  const double busiest_keys =
      waves < 1
          ? keys.longest
          : std::max(keys.longest, waves * keys.mean + (std::ceil(waves) - waves) * keys.shortest);

  const double block_us = (std::ceil(waves) * tiles.job_us + busiest_keys * tiles.key_ns / 1000) *
                          share_of_width(p, tiles.width);
  const double merge_us =
      static_cast<double>(p.head_dim_v) *
      (published_feature_us + static_cast<double>(parts * tile_rows) * merged_element_us);
  return overlapped({block_us, least_us}) + (parts > 1 ? merge_us : 0);
}

}  // namespace

TilesByCost serving_tiles_by_cost(const Task& task) {
  const Problem& p = task.problem;
  const auto width = static_cast<int>(std::bit_ceil(static_cast<unsigned>(padded_width(p))));
  const double least_us = memory_us(task.device, bytes_of(p));
  TilesByCost by_cost;
  for (Tiles tiles : all_tiles) {
    const bool has_idle_consumer = tiles.tile_m - hopper::warpgroup_rows >= packed_rows(p);
    if (tiles.width != width || has_idle_consumer) continue;
    tiles.tile_n = std::min(tiles.tile_n, static_cast<int>(default_tile_n(p)));
    by_cost.emplace(estimate_us(task, tiles, least_us),
                    Config{{"tile_m", tiles.tile_m}, {"tile_n", tiles.tile_n}});
  }
  return by_cost;
}

}  // namespace fmha
