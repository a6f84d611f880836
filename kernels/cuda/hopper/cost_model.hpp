// Which tiles and splits are likely to be the fastest for a problem that nobody has tuned.
#pragma once

#include "common/cost.hpp"
#include "device/family.hpp"
#include "hopper/plan.cuh"

namespace fmha {

/// Values of tile_m, tile_n and occupancy. Some may not fit the task.
[[nodiscard]] TilesByCost hopper_tiles_by_cost(const Task& task);

[[nodiscard]] int cheapest_splits(const Task& task, const hopper::Plan& plan);

}  // namespace fmha
