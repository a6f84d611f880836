// What the kernel and its host code must agree on: the arguments, the workspace, and a block's
// shared memory.
#pragma once

#include "common/operands.cuh"
#include "hopper/plan.cuh"

namespace serving {

/// The start of the workspace. All but `listed` are 0 between launches.
struct Counters {
  u32 taken[2];  ///< Tickets, of each queue.
  u32 finished;  ///< Blocks that will take no more.
  u32 split;     ///< Tiles in the SplitList so far.
  u32 listed;    ///< The same, once it is closed.
};
constexpr int records_offset = 128;

struct Params {
  TensorMap k;  ///< A box is a tile's keys, or as many as surely lie on one page.
  TensorMap v;
  Operands operands;
  int blocks;
  int batch;
  Divisor kv_heads;
  int most_parts;  ///< Into which a tile's keys are split.
  float grain;     ///< Parts of a block's share of the work that a tile of 16 rows may be.
  Counters* counters;
  char* records;  ///< One for each row and part of a split tile.
  int record_count;
};

/// A row's result over some of the keys: its features in fp32, the softmax's offset and total, and
/// a counter that is 0 between launches. The padding keeps records on whole sectors of the cache.
FMHA_DEVICE constexpr int record_bytes(int head_dim_v) { return 4 * head_dim_v + 32; }

/// A `deterministic` sequence of up to so many rows is split into parts of so many keys, or more.
constexpr int most_fixed_rows = 16;
constexpr int fixed_part_keys = 2048;

/// Of a block of the kernel that merges a wide head's parts.
constexpr int merge_threads = 256;
constexpr int merge_occupancy = 3;

/// The ring of jobs follows the main loop's shared memory. A slot has two barriers of 8 bytes.
constexpr int job_slots = 4;
constexpr int job_bytes = 32;
FMHA_DEVICE constexpr int exchange_offset(const hopper::Plan& plan) {
  return plan.shared_bytes() + job_slots * (job_bytes + 16);
}

/// After that, each warp that splits a job has room for the softmax of eight rows.
constexpr int exchange_bytes = 8 * 8;
FMHA_DEVICE constexpr int shared_bytes(const hopper::Plan& plan) {
  return exchange_offset(plan) +
         (plan.splits_among_warps() ? plan.consumer_warps() * exchange_bytes : 0);
}

}  // namespace serving
