// How a problem's jobs fill the GPU.
#pragma once

#include "device/family.hpp"
#include "hopper/plan.cuh"

namespace fmha {

/// See hopper::LastWave.
struct Waves {
  int jobs;
  int blocks;      ///< Of the grid.
  int split_jobs;  ///< 0 if the last wave's jobs are left whole.
  int splits;
};

/// What a problem asks of any kernel. It takes a while to count.
struct Traffic {
  explicit Traffic(const Problem& p) : bytes(bytes_of(p)), flops(flops_of(p)) {}

  std::int64_t bytes;
  std::int64_t flops;
};

constexpr int most_hopper_splits = 8 * hopper::parts_a_way;

/// Whether a second kernel merges a job's parts. Only two are merged sooner by the later of them.
[[nodiscard]] constexpr bool merges_apart(int splits) { return splits > 2; }

[[nodiscard]] int jobs_of(const Problem& problem, const hopper::Plan& plan);

/// For a last wave of so many jobs, on so many blocks.
[[nodiscard]] int most_splits(int last_jobs, int resident);

/// `splits` is an upper limit, of 1 at least.
[[nodiscard]] Waves waves_of(const Task& task, const hopper::Plan& plan, int splits);

/// Under a mask, sorting the jobs by length evens out the blocks' loads. But it parts the jobs that
/// read the same K and V, which are then brought twice. Either order is right for any task.
[[nodiscard]] bool pays_to_sort_jobs(const Task& task, const Traffic& traffic,
                                     const hopper::Plan& plan);

}  // namespace fmha
