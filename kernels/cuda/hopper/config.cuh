// The compile-time parameters, which arrive as -D options.
#pragma once

#include "hopper/plan.cuh"

namespace hopper {

FMHA_DEVICE constexpr Plan plan() { return {HEAD_DIM, TILE_M, TILE_N, OCCUPANCY, STAGES}; }

constexpr int head_dim = HEAD_DIM;
constexpr int tile_m = TILE_M;
constexpr int tile_n = TILE_N;
constexpr int consumers = plan().consumers();
constexpr int panels = head_dim / panel_features;
constexpr bool causal = CAUSAL;

/// Whether Q is kept in registers, which spares shared memory a third of its reads for Q·K.
constexpr bool q_in_registers = Q_REGISTERS;

static_assert(tile_m % warpgroup_rows == 0, "a consumer warpgroup takes 64 rows");
static_assert(tile_n % 16 == 0 && tile_n <= 256, "wgmma takes keys in steps of 16, up to 256");
static_assert(head_dim % panel_features == 0, "a tile is made of whole panels");
static_assert(plan().stages >= 2, "a step reads one tile of K and one of V");

}  // namespace hopper
