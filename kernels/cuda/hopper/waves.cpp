#include "hopper/waves.hpp"

#include <algorithm>

#include "common/host.hpp"
#include "problem/sizes.hpp"

namespace fmha {

int jobs_of(const Problem& p, const hopper::Plan& plan) {
  return static_cast<int>(p.batch * p.heads / plan.packed_heads *
                          ceil_div(p.seqlen_q, plan.tile_positions()));
}

int most_splits(int last_jobs, int resident) {
  // Bounds the workspace. So many parts for each block leave little idle time to win.
  constexpr int most_rounds = 4;
  return last_jobs == 0 ? 1 : std::min(most_rounds * resident / last_jobs, most_hopper_splits);
}

Waves waves_of(const Task& task, const hopper::Plan& plan, int splits) {
  const int jobs = jobs_of(task.problem, plan);
  const int resident = task.device.id.units * plan.occupancy;
  const int left = jobs % resident;
  splits = std::min(splits, most_splits(left, resident));
  return {.jobs = jobs,
          .blocks = std::min(jobs - left + left * splits, resident),
          .split_jobs = splits > 1 ? left : 0,
          .splits = splits};
}

bool pays_to_sort_jobs(const Task& task, const Traffic& traffic, const hopper::Plan& plan) {
  // Fitted with no windows.
  constexpr std::int64_t most_flops_a_byte = 400;
  constexpr double most_uneven_share = 0.1875;

  const Problem& p = task.problem;
  if (!has_diagonal(p)) return false;
  const std::int64_t positions = plan.tile_positions();
  // Decoding has one order, so that it keeps its program as its keys grow.
  if (p.window || p.seqlen_q <= std::max(positions, most_decoding_queries)) return true;
  const std::int64_t uneven_keys = p.seqlen_q - positions;
  if (!is_ragged(p) && 8 * uneven_keys <= keys_in_use(p)) return false;
  const auto [bytes, flops] = traffic;
  if (bytes <= task.device.cache_bytes / 2 || flops / most_flops_a_byte >= bytes) return true;
  // What the multiprocessors would read if each had a longest job in place of a shortest.
  const std::int64_t uneven_bytes = uneven_keys * (p.head_dim + p.head_dim_v) *
                                    element_bytes(kv_dtype_of(p)) * task.device.id.units;
  return static_cast<double>(uneven_bytes) > most_uneven_share * static_cast<double>(bytes);
}

}  // namespace fmha
