// Which tiles a block works on. The grid is persistent, and the order is fixed, so that the
// producer and the consumers each work it out for themselves.
#pragma once

#include "hopper/config.cuh"
#include "ptx/warp.cuh"

namespace hopper {

/// One block's part of a job.
struct Tile {
  int batch;
  int head;
  int row;
  int key_tiles;  ///< How many the cluster loads.
};

/// One past the last key that a query sees; 0 or less if it sees none.
FMHA_DEVICE int keys_seen(const Params& params, int row) {
  return causal ? lesser(params.seqlen_k, row + params.diagonal + 1) : params.seqlen_k;
}

/// The tiles of keys that the rows before `row_end` need. Rows that see no key still take one, all
/// masked, which gives them their zeros with no path of their own.
FMHA_DEVICE int key_tiles_for(const Params& params, int row_end) {
  const int keys = keys_seen(params, lesser(row_end, params.seqlen_q) - 1);
  return static_cast<int>((static_cast<u32>(greater(keys, 1)) + tile_n - 1) / tile_n);
}

FMHA_DEVICE int cluster_rank() { return static_cast<u32>(ptx::block_index()) % cluster; }

/// The job of this block's cluster in a round; `params.jobs` or more once there is none. Masked
/// jobs are sorted by length, so dealing them out back and forth evens out the clusters' loads.
FMHA_DEVICE int job_in_round(int round) {
  const int clusters = static_cast<u32>(ptx::block_count()) / cluster;
  const int own = static_cast<u32>(ptx::block_index()) / cluster;
  return round * clusters + (causal && round % 2 != 0 ? clusters - 1 - own : own);
}

FMHA_DEVICE Tile tile_of(const Params& params, int job) {
  int lane;
  int step;
  if constexpr (causal) {
    // Lanes are taken a section at a time, few enough for their K and V to stay in L2. The last
    // section runs from its longest jobs to its shortest, and those before it alternate, so that
    // the length never jumps between one round and the next.
    const int section = params.jobs_per_section.quotient(job);
    const int within = job - section * params.jobs_per_section.value;
    const Divisor lanes =
        section == params.last_section ? params.lanes_in_last_section : params.lanes_per_section;
    step = lanes.quotient(within);
    lane = section * params.lanes_per_section.value + within - step * lanes.value;
    if (((params.last_section - section) & 1) == 0) step = params.jobs_per_lane.value - 1 - step;
  } else {
    lane = params.jobs_per_lane.quotient(job);
    step = job - lane * params.jobs_per_lane.value;
  }
  const int batch = params.lanes_per_batch.quotient(lane);
  const int head = lane - batch * params.lanes_per_batch.value;
  if constexpr (cluster_spans_heads) {
    return {batch, head * cluster + cluster_rank(), step * tile_m,
            key_tiles_for(params, (step + 1) * tile_m)};
  } else {
    return {batch, head, (step * cluster + cluster_rank()) * tile_m,
            key_tiles_for(params, (step + 1) * cluster * tile_m)};
  }
}

}  // namespace hopper
