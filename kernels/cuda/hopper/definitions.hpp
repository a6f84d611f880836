// How a Plan reaches the kernel, in each family that runs the main loop.
#pragma once

#include "hopper/plan.cuh"
#include "problem/config.hpp"

namespace fmha {

/// The macros from which config.cuh makes the plan again, beside those of the problem.
[[nodiscard]] inline Config definitions_of(const hopper::Plan& plan) {
  return {{"tile_m", plan.tile_m},
          {"tile_n", plan.tile_n},
          {"occupancy", plan.occupancy},
          {"stages", plan.stages},
          {"box_keys", plan.box_keys},
          {"packed_heads", plan.packed_heads},
          {"gathers", plan.gathers},
          {"fp8_weights", plan.fp8_weights},
          {"shares_tiles", plan.shares_tiles}};
}

}  // namespace fmha
