#include "hopper/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "common/host.hpp"
#include "hopper/limits.hpp"
#include "hopper/waves.hpp"
#include "problem/tiling.hpp"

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
    Tiles{64, 64, 64, 1, 0.55, 6.06},    Tiles{64, 64, 64, 2, 0.69, 8.58},
    Tiles{64, 64, 128, 2, 0.97, 7.14},   Tiles{64, 128, 128, 1, 0.93, 7.54},
    Tiles{64, 192, 128, 1, 1.33, 9.50},  Tiles{64, 256, 64, 1, 1.29, 12.93},
    Tiles{128, 64, 64, 1, 0.83, 8.53},   Tiles{128, 64, 64, 2, 1.17, 10.97},
    Tiles{128, 128, 64, 1, 1.04, 10.78}, Tiles{128, 128, 128, 1, 1.14, 10.01},
    Tiles{128, 192, 64, 1, 1.59, 14.48}, Tiles{192, 64, 64, 1, 1.31, 9.51},
    Tiles{192, 128, 80, 1, 1.59, 13.79}, Tiles{256, 64, 64, 1, 1.69, 12.51},
    Tiles{256, 128, 64, 1, 2.01, 18.66}};

/// The fitted tiles that are most like the plan's.
const Tiles& nearest_tiles(int width, const hopper::Plan& plan) {
  return *std::ranges::min_element(all_tiles, {}, [&](const Tiles& tiles) {
    return std::array{std::abs(tiles.width - width), std::abs(tiles.tile_m - plan.tile_m),
                      std::abs(tiles.occupancy - plan.occupancy),
                      std::abs(tiles.tile_n - plan.tile_n)};
  });
}

/// Rows that end within a sector of the cache, or within a line, take longer to load.
double misalignment_factor(const Problem& p) {
  if (p.head_dim % 16 != 0) return 4.05;
  return p.head_dim % 64 != 0 ? 2.09 : 1;
}

/// How long a plan is likely to take, less the start that all plans have.
class Estimate {
 public:
  Estimate(const Task& task, const Traffic& traffic, const hopper::Plan& plan)
      : plan_(plan),
        units_(task.device.id.units),
        resident_(units_ * plan.occupancy),
        keys_(task.problem, plan.tile_positions(), plan.tile_n) {
    constexpr double skewed_job_factor = 1.28;
    constexpr double left_uneven_without_sorting = 0.47;  // Of the longest job's extra keys.
    const Problem& p = task.problem;
    const Tiles& tiles = nearest_tiles(padded_width(p), plan);
    const double share = share_of_width(p, tiles.width);
    job_us_ = share * tiles.job_us * (plan.is_skewed() ? skewed_job_factor : 1);
    key_us_ = share * tiles.key_ns / 1000;

    const int jobs = jobs_of(p, plan);
    const bool is_sorted = pays_to_sort_jobs(task, traffic, plan);
    const int full_waves = jobs / resident_;
    last_jobs_ = jobs % resident_;
    last_keys_ = full_waves == 0 ? keys_.longest : is_sorted ? keys_.shortest : keys_.mean;
    if (full_waves > 0) {
      const double uneven = is_sorted ? 0 : keys_.longest - keys_.shortest;
      const double keys = (jobs * keys_.mean - last_jobs_ * last_keys_) / resident_;
      full_waves_us_ =
          full_waves * job_us_ + (keys + left_uneven_without_sorting * uneven) * key_us_;
      longest_job_us_ = full_waves * job_us_ + keys_.longest * key_us_;
    }
    const auto rows = std::min<std::int64_t>(p.seqlen_q * plan.packed_heads, plan.tile_m);
    record_elements_ =
        round_up(static_cast<int>(rows), hopper::warp_rows) * static_cast<double>(p.head_dim_v);
    count_loads(task, traffic, jobs, is_sorted && p.seqlen_q > plan.tile_positions());
  }

  struct Cheapest {
    double us;
    int splits;
  };

  [[nodiscard]] Cheapest cheapest() const {
    Cheapest best{with_splits(1), 1};
    const int most = most_splits(last_jobs_, resident_);
    for (int splits = 2; splits <= most; ++splits) {
      if (part_keys(splits) == part_keys(splits - 1)) continue;
      if (const double us = with_splits(splits); us < best.us) best = {us, splits};
    }
    return best;
  }

 private:
  /// `is_scattered` says that the jobs which read the same keys run on blocks far apart.
  void count_loads(const Task& task, const Traffic& traffic, int jobs, bool is_scattered) {
    constexpr double feature_us = 0.224e-6;  // From L2, which bounds short tiles.
    constexpr double extra_from_l2 = 0.52;
    constexpr double extra_from_memory = 0.18;
    const Problem& p = task.problem;
    const std::int64_t neighbors = p.heads / p.kv_heads / plan_.packed_heads;
    const bool overflows_l2 = traffic.bytes > task.device.cache_bytes / 2;
    memory_us_ = memory_us(task.device, traffic.bytes) *
                 (is_scattered && overflows_l2 ? 1 + extra_from_memory : 1);
    l2_us_ = jobs * keys_.mean * padded_width(p) * feature_us *
             (is_scattered ? 1 + extra_from_l2 / static_cast<double>(neighbors) : 1) *
             misalignment_factor(p);
  }

  [[nodiscard]] double part_keys(int splits) const {
    return std::ceil(last_keys_ / (splits * plan_.tile_n)) * plan_.tile_n;
  }

  [[nodiscard]] double with_splits(int splits) const {
    constexpr double share_when_alone = 0.75;  // With room for two blocks.
    const int parts = last_jobs_ * splits;
    const double last_wave_us = static_cast<double>(ceil_div(parts, resident_)) *
                                (job_us_ + part_keys(splits) * key_us_) *
                                (plan_.occupancy > 1 && parts <= units_ ? share_when_alone : 1);
    const double block_us = std::max(full_waves_us_ + last_wave_us, longest_job_us_);
    return overlapped({block_us, memory_us_, l2_us_}) + merge_us(splits);
  }

  /// A fixed part, and one for each million numbers that the parts publish.
  [[nodiscard]] double merge_us(int splits) const {
    if (splits == 1) return 0;
    const double millions = last_jobs_ * splits * record_elements_ / 1e6;
    if (!merges_apart(splits)) return 1.50 + 1.39 * millions;
    return 1.09 + 0.29 * std::log2(splits) + 1.55 * millions;
  }

  hopper::Plan plan_;
  int units_;
  int resident_;
  JobKeys keys_;
  double job_us_;
  double key_us_;
  int last_jobs_;     ///< Of a last wave that is not full.
  double last_keys_;  ///< Of each of those.
  double full_waves_us_ = 0;
  double longest_job_us_ = 0;
  double record_elements_;  ///< Of the output, that a part publishes.
  double memory_us_ = 0;
  double l2_us_ = 0;
};

}  // namespace

TilesByCost hopper_tiles_by_cost(const Task& task) {
  const Problem& p = task.problem;
  const int width = padded_width(p);
  const Traffic traffic(p);
  TilesByCost by_cost;
  for (const Tiles& tiles : all_tiles) {
    if (tiles.width != width) continue;
    hopper::Plan plan{.tile_m = tiles.tile_m,
                      .tile_n = std::min(tiles.tile_n, static_cast<int>(default_tile_n(p))),
                      .occupancy = tiles.occupancy,
                      .packed_heads = hopper_packed_heads(p, tiles.tile_m)};
    // FP8 weights take half the registers, which leaves room for more keys.
    if (has_fp8_weights(p)) plan.tile_n = tiles.tile_m == 192 || width > 128 ? 96 : 128;
    Config config{{"tile_m", plan.tile_m}, {"tile_n", plan.tile_n}, {"occupancy", plan.occupancy}};
    // The tallest tiles were fitted with this ring.
    if (tiles.tile_m == 256) config.emplace("stages", 4);
    by_cost.emplace(Estimate(task, traffic, plan).cheapest().us, std::move(config));
  }
  return by_cost;
}

int cheapest_splits(const Task& task, const hopper::Plan& plan) {
  return Estimate(task, Traffic(task.problem), plan).cheapest().splits;
}

}  // namespace fmha
