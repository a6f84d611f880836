// A job, and the ring through which the scheduler hands it to the block's other warps.
#pragma once

#include "hopper/stages.cuh"
#include "hopper/tile.cuh"
#include "serving/plan.cuh"

namespace serving {

using namespace hopper;  // Its Params give way to those here.

constexpr bool deterministic = DETERMINISTIC;
constexpr bool uses_tma = TMA;
constexpr bool is_wide = plan().is_wide();

/// Whether one tile serves as K and V. Otherwise a V that is a view of K is loaded on its own.
constexpr bool shares_tiles = plan().shares_tiles;

/// A loader must not be two laps ahead of the consumers. Stages count here and not slots, as the
/// two slots of a shared tile are given up out of order.
constexpr int loaders = lesser(3, plan().stages);

/// A loader comes to this barrier as it nears the end of a job, and the scheduler then takes the
/// next. To take it sooner would keep it from a block that is free first.
constexpr int request_barrier = 15;

/// The consumer warps that split a job meet at this barrier. Its tile of V follows that of K.
constexpr int exchange_barrier = 14;
constexpr int paired_values_offset = tile_n * panel_row_bytes;

/// One tile of a KV head's rows, against one part of its keys. A sequence's row r is position
/// r / group of the group's head r % group.
struct Job {
  int batch;
  int kv_head;
  int first_row;
  int first_key;
  int key_tiles;  ///< 0 when there are no more jobs.
  int part;
  int parts;
  int record;  ///< The tile's first, if it has several parts.

  /// With all of its keys.
  FMHA_DEVICE Tile whole_tile(const Rules& rules) const {
    return {rules, batch, kv_head * packed_heads, first_row / packed_heads,
            first_row % packed_heads};
  }

  FMHA_DEVICE Tile tile(const Rules& rules) const {
    Tile own = whole_tile(rules);
    own.first_key = first_key;
    own.key_tiles = key_tiles;
    return own;
  }

  /// The sequence's rows from this row of the tile on.
  FMHA_DEVICE int rows_from(const Tile& tile, int row) const {
    return tile.sequence.queries() * packed_heads - first_row - row;
  }

  /// See warp_split.cuh.
  FMHA_DEVICE bool is_split_among_warps(const Rules& rules) const {
    return plan().splits_among_warps() &&
           Sequence(rules, batch, 0).queries() * packed_heads <= warp_rows;
  }

  FMHA_DEVICE void write(Slot slot) const {
    ptx::store_shared(slot.data, batch, kv_head);
    ptx::store_shared(slot.data + 8, first_row, first_key);
    ptx::store_shared(slot.data + 16, key_tiles, part);
    ptx::store_shared(slot.data + 24, parts, record);
  }

  FMHA_DEVICE static Job read(Slot slot) {
    u32 low[4];
    u32 high[4];
    ptx::load_shared(low, slot.data);
    ptx::load_shared(high, slot.data + 16);
    const auto number = [](u32 word) { return ptx::warp_uniform(static_cast<int>(word)); };
    return {number(low[0]),  number(low[1]),  number(low[2]),  number(low[3]),
            number(high[0]), number(high[1]), number(high[2]), number(high[3])};
  }
};

using JobRing = Ring<job_slots, job_bytes>;

FMHA_DEVICE JobRing job_ring() {
  const u32 jobs = ptx::shared_base() + plan().shared_bytes();
  return {jobs, jobs + job_slots * job_bytes, 0};
}

}  // namespace serving
