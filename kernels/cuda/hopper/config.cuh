// The compile-time parameters, which arrive as -D options.
#pragma once

#include "common/switches.cuh"
#include "hopper/plan.cuh"

namespace hopper {

FMHA_DEVICE constexpr Plan plan() {
  return {head_dim,     head_dim_v, TILE_M, TILE_N, OCCUPANCY,   STAGES,      BOX_KEYS,
          PACKED_HEADS, GATHERS,    fp8_q,  fp8_kv, FP8_WEIGHTS, SHARES_TILES};
}

constexpr int tile_m = TILE_M;
constexpr int tile_n = TILE_N;
constexpr int consumers = plan().consumers();
constexpr int box_keys = BOX_KEYS;

/// Row r of a tile is position r / packed_heads of its head r % packed_heads.
constexpr int packed_heads = PACKED_HEADS;

constexpr bool is_skewed = plan().is_skewed();
constexpr int consumer_rows = plan().consumer_rows();

/// Whether the producer gathers rows one by one, and brings zeros for padding and unused keys.
constexpr bool gathers = GATHERS;

/// A box of O must have whole positions, and could reach into a gathered batch's next sequence.
constexpr bool stores_by_tma = !gathers && !is_skewed;

/// Whether the weights are rounded to FP8, and V is multiplied as it came.
constexpr bool fp8_weights = FP8_WEIGHTS;

/// Whether several blocks share the keys of each job in the last wave.
constexpr bool splits_keys = SPLITS_KEYS;

/// Whether Q is kept in registers, which spares shared memory a third of its reads for Q·K.
constexpr bool q_in_registers = Q_REGISTERS;

static_assert(tile_m % warpgroup_rows == 0, "a consumer warpgroup takes 64 rows");
static_assert(consumer_rows > 0, "a box of Q has a position at least");
static_assert(tile_n % 16 == 0 && tile_n <= 256, "wgmma takes keys in steps of 16, up to 256");
static_assert(!fp8_weights || tile_n % 32 == 0, "in FP8 it takes 32");
static_assert(!fp8_weights || head_dim_v <= panel_row_bytes, "only one panel is transposed");
static_assert(tile_n % box_keys == 0 && box_keys % 8 == 0, "a box is whole spans of the swizzle");
static_assert(plan().stages >= 2, "a step reads one tile of K and one of V");

}  // namespace hopper
