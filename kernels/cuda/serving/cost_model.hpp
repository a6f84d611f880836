// Which tiles are likely to be the fastest for a batch whose sequences are all at their longest.
#pragma once

#include "common/cost.hpp"
#include "device/family.hpp"

namespace fmha {

/// Values of tile_m and tile_n, for the default grain and heads that are not wide. Some may not fit
/// the task.
[[nodiscard]] TilesByCost serving_tiles_by_cost(const Task& task);

}  // namespace fmha
