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

constexpr int most_hopper_splits = 16;

/// `splits` is an upper limit, and 0 asks for as many as pay.
[[nodiscard]] Waves waves_of(const Task& task, const hopper::Plan& plan, int splits);

/// Under a mask, sorting the jobs by length evens out the blocks' loads. But it parts the jobs that
/// read the same K and V, which memory must then bring twice. Either order is right for any task.
[[nodiscard]] bool pays_to_sort_jobs(const Task& task, const hopper::Plan& plan);

}  // namespace fmha
