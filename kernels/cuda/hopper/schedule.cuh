// Which tiles a block works on. The grid is persistent, and the order is fixed, so that the
// producer and the consumers each work it out for themselves.
#pragma once

#include "common/sequence.cuh"
#include "hopper/config.cuh"
#include "ptx/warp.cuh"

namespace hopper {

/// Query rows of one head, from `row` on. Its tiles of keys are counted from `first_key`.
struct Tile {
  FMHA_DEVICE Tile(const Rules& rules, int batch, int head, int row)
      : sequence(rules, batch, row),
        head(head),
        row(row),
        first_key(sequence.keys_seen(row).first / key_step * key_step),
        key_tiles(key_tiles_before(row + tile_m)) {}

  /// The tiles of keys up to the last that the rows before `row_end` need. Rows that see no key
  /// still take one, all masked, which gives them their zeros with no path of their own.
  FMHA_DEVICE int key_tiles_before(int row_end) const {
    const int keys = sequence.keys_seen(lesser(row_end, sequence.queries()) - 1).end - first_key;
    return static_cast<int>((static_cast<u32>(greater(keys, 1)) + tile_n - 1) / tile_n);
  }

  FMHA_DEVICE int key_at(int key_tile) const { return first_key + key_tile * tile_n; }

  /// No box may reach from one page into the next.
  static constexpr u32 key_step = paged ? box_keys : 1;

  Sequence sequence;
  int head;
  int row;
  int first_key;
  int key_tiles;
};

/// This block's job in a round; `params.jobs` or more once there is none. Masked jobs are sorted by
/// length, so dealing them out back and forth evens out the blocks' loads.
FMHA_DEVICE int job_in_round(int round) {
  const int blocks = ptx::block_count();
  const int own = ptx::block_index();
  return round * blocks + (causal && round % 2 != 0 ? blocks - 1 - own : own);
}

FMHA_DEVICE Tile tile_of(const Params& params, int job) {
  int head;
  int step;
  if constexpr (causal) {
    // Heads are taken a section at a time, few enough for their K and V to stay in L2. The last
    // section runs from its longest jobs to its shortest, and those before it alternate, so that
    // the length never jumps between one round and the next.
    const int section = params.jobs_per_section.quotient(job);
    const int within = job - section * params.jobs_per_section.value;
    const Divisor heads =
        section == params.last_section ? params.heads_in_last_section : params.heads_per_section;
    step = heads.quotient(within);
    head = section * params.heads_per_section.value + within - step * heads.value;
    if (((params.last_section - section) & 1) == 0) step = params.jobs_per_head.value - 1 - step;
  } else {
    head = params.jobs_per_head.quotient(job);
    step = job - head * params.jobs_per_head.value;
  }
  const int batch = params.heads_per_batch.quotient(head);
  return {params.rules, batch, head - batch * params.heads_per_batch.value, step * tile_m};
}

}  // namespace hopper
