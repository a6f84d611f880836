// What the kernel and its host code must agree on: the arguments, and how a block shares out the
// multiprocessor's registers and shared memory.
#pragma once

#include "common/types.cuh"

namespace hopper {

/// A tile is kept as panels of 64 features: one TMA box wide, and one span of the 128-byte swizzle.
constexpr int panel_features = 64;
constexpr int panel_row_bytes = 128;
constexpr int warpgroup_threads = 128;
constexpr int warpgroup_rows = 64;
constexpr int warp_rows = 16;

struct Params {
  TensorMap q;  ///< A box is a warpgroup's rows.
  TensorMap k;  ///< A box is a tile's keys.
  TensorMap v;
  TensorMap o;  ///< A box is a warp's rows.
  float scale_log2;
  int seqlen_q;
  int seqlen_k;
  int diagonal;   ///< Under a causal mask, query i sees the keys up to i + diagonal.
  Divisor group;  ///< Query heads to a KV head.

  // A job is a tile of rows in one head. Heads are counted through the batch. See schedule.cuh.
  int jobs;
  Divisor jobs_per_head;
  Divisor heads_per_batch;
  Divisor jobs_per_section;
  Divisor heads_per_section;
  Divisor heads_in_last_section;
  int last_section;
};

struct Plan {
  int head_dim;
  int tile_m;
  int tile_n;
  int occupancy;
  int stages;  ///< Tiles of K or V that shared memory holds.

  FMHA_DEVICE constexpr int consumers() const { return tile_m / warpgroup_rows; }
  FMHA_DEVICE constexpr int threads() const { return (consumers() + 1) * warpgroup_threads; }

  FMHA_DEVICE constexpr int q_bytes() const { return warpgroup_rows * head_dim * 2; }
  FMHA_DEVICE constexpr int stage_bytes() const { return tile_n * head_dim * 2; }
  FMHA_DEVICE constexpr int o_offset() const { return consumers() * q_bytes(); }
  FMHA_DEVICE constexpr int stages_offset() const { return 2 * o_offset(); }
  FMHA_DEVICE constexpr int barriers_offset() const {
    return stages_offset() + stages * stage_bytes();
  }
  /// Each stage, and each warpgroup's Q, has a "full" and an "empty" barrier of 8 bytes.
  FMHA_DEVICE constexpr int shared_bytes() const {
    return barriers_offset() + 16 * (stages + consumers());
  }

  /// What each thread starts with. The producer then hands most of its share to the consumers.
  FMHA_DEVICE constexpr int launch_registers() const {
    return 65536 / (threads() * occupancy) / 8 * 8;
  }
  FMHA_DEVICE constexpr bool hands_over_registers() const { return launch_registers() < 256; }
  FMHA_DEVICE constexpr int consumer_registers() const {
    if (!hands_over_registers()) return 255;
    return lesser(((consumers() + 1) * launch_registers() - 24) / consumers() / 8 * 8, 240);
  }
  FMHA_DEVICE constexpr int producer_registers() const {
    return (consumers() + 1) * launch_registers() - consumers() * consumer_registers();
  }
};

}  // namespace hopper
