#include "hopper/waves.hpp"

#include <algorithm>

#include "common/host.hpp"

namespace fmha {
namespace {

/// Bounds the workspace. So many parts for each block leave little idle time to win.
constexpr int most_split_rounds = 4;

/// The time that the last wave takes, as the number of keys that a block gets through meanwhile.
double last_wave_cost(const Problem& p, int jobs, int resident, int splits) {
  // Fitted on an H100, with tiles of 128 × 128 and a head_dim of 128.
  constexpr double to_publish_a_part = 400;
  constexpr double to_merge_a_part = 100;

  const auto keys = static_cast<double>(keys_in_window(p));
  const double shortest =
      !has_diagonal(p) ? keys : std::max(static_cast<double>(keys_in_use(p) - p.seqlen_q), 0.0);
  // The shortest jobs come last.
  const double longest = jobs < resident ? keys : shortest;
  if (splits == 1) return longest;
  const auto rounds = static_cast<double>(ceil_div(jobs % resident * splits, resident));
  return std::max(longest, rounds * (longest + shortest) / 2) / splits +
         rounds * to_publish_a_part + splits * to_merge_a_part;
}

}  // namespace

bool pays_to_sort_jobs(const Task& task, const hopper::Plan& plan) {
  // Fitted on an H100, with no windows.
  constexpr std::int64_t most_flops_a_byte = 400;
  constexpr double most_uneven_share = 0.1875;

  const Problem& p = task.problem;
  if (!has_diagonal(p)) return false;
  const std::int64_t positions = plan.tile_m / plan.packed_heads;
  // Decoding has one order, so that it keeps its program as its keys grow.
  if (p.window || p.seqlen_q <= std::max<std::int64_t>(positions, 16)) return true;
  const std::int64_t bytes = bytes_of(p);
  if (bytes <= task.device.cache_bytes / 2 || flops_of(p) / most_flops_a_byte >= bytes) return true;
  // What the multiprocessors would read if each had a longest job in place of a shortest.
  const std::int64_t uneven_bytes = (p.seqlen_q - positions) * (p.head_dim + p.head_dim_v) *
                                    element_bytes(kv_dtype_of(p)) * task.device.id.units;
  return static_cast<double>(uneven_bytes) > most_uneven_share * static_cast<double>(bytes);
}

Waves waves_of(const Task& task, const hopper::Plan& plan, int splits) {
  const Problem& p = task.problem;
  const auto jobs = static_cast<int>(p.batch * p.heads / plan.packed_heads *
                                     ceil_div(p.seqlen_q * plan.packed_heads, plan.tile_m));
  const int resident = task.device.id.units * plan.occupancy;
  const int left = jobs % resident;
  const int most =
      left == 0 ? 1 : std::min(most_split_rounds * resident / left, most_hopper_splits);
  if (splits == 0) {
    splits = 1;
    for (int more = 2; more <= most; ++more) {
      if (last_wave_cost(p, jobs, resident, more) < last_wave_cost(p, jobs, resident, splits)) {
        splits = more;
      }
    }
  }
  splits = std::min(splits, most);
  return {.jobs = jobs,
          .blocks = std::min(jobs - left + left * splits, resident),
          .split_jobs = splits > 1 ? left : 0,
          .splits = splits};
}

}  // namespace fmha
