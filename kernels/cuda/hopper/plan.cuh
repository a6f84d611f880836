// What the kernel and its host code must agree on: the arguments, and how a block shares out the
// multiprocessor's registers and shared memory.
#pragma once

#include "common/operands.cuh"
#include "hopper/sections.cuh"
#include "hopper/sizes.cuh"

namespace hopper {

/// The jobs from `first_job` on, too few for every block to have one. Each is cut along its keys
/// into `splits` parts, which are dealt out as jobs are.
struct LastWave {
  int first_job;
  Divisor splits;

  // The workspace. See merge.cuh.
  u32* tickets;   ///< A counter for each job and warp, which is 0 between launches.
  char* records;  ///< One for each job, warp and part.

  /// 0 if a job's last part merges them all. Else a second kernel does, whose lanes share the parts
  /// out in so many ways: see merge_kernel.cuh.
  int merge_ways;
};

constexpr int merge_block_threads = 128;
constexpr int parts_a_way = 8;

struct Params {
  TensorMap q;  ///< A box is a warpgroup's rows.
  TensorMap k;  ///< A box is a tile's keys, or as many as surely lie on one page.
  TensorMap v;
  TensorMap o;  ///< A box is a warp's rows.

  // A job is a tile of rows. Heads that are packed into one tile count as one here, and are counted
  // through the batch. See schedule.cuh.
  Divisor jobs_per_head;
  Divisor heads_per_batch;
  Sections sections;
  int jobs;

  Rules rules;
  LastWave last_wave;
  Strided output;  ///< O again, for plain stores.
};

struct Plan {
  int head_dim;
  int head_dim_v;
  int tile_m;
  int tile_n;
  int occupancy;
  int stages;        ///< Tiles of K or V that shared memory holds.
  int box_keys;      ///< Keys that one copy moves.
  int packed_heads;  ///< Query heads of one KV head that share a tile.
  bool gathers =
      false;  ///< Whether the producer works out each row's address, which takes registers.
  bool fp8_q = false;
  bool fp8_kv = false;
  bool fp8_weights = false;   ///< Whether the product with V is in FP8 too.
  bool shares_tiles = false;  ///< Whether one tile of a wide head serves as K and V.

  FMHA_DEVICE constexpr int consumers() const { return tile_m / warpgroup_rows; }

  /// A box of Q has whole positions, so it may leave a consumer's last rows unused.
  FMHA_DEVICE constexpr int consumer_rows() const {
    return gathers ? warpgroup_rows : warpgroup_rows / packed_heads * packed_heads;
  }
  FMHA_DEVICE constexpr int tile_positions() const {
    return consumers() * consumer_rows() / packed_heads;
  }

  /// Whether a warp may start at any head of a position, and not only at the first.
  FMHA_DEVICE constexpr bool is_skewed() const { return warp_rows % packed_heads != 0; }

  /// A wide head's consumer is two warpgroups, each with a slice of the output's features.
  FMHA_DEVICE constexpr bool is_wide() const { return greater(head_dim, head_dim_v) > 256; }
  FMHA_DEVICE constexpr int slices() const { return is_wide() ? 2 : 1; }
  FMHA_DEVICE constexpr int slice_features() const { return round_up(head_dim_v, 16) / slices(); }

  /// A producer that gathers has no idle warps to relay FP8, so that takes one more warpgroup.
  FMHA_DEVICE constexpr int producer_groups() const { return gathers && fp8_kv ? 2 : 1; }
  FMHA_DEVICE constexpr int relay_warps() const { return gathers ? 4 : 3; }
  FMHA_DEVICE constexpr int consumer_groups() const { return consumers() * slices(); }
  FMHA_DEVICE constexpr int threads() const {
    return (producer_groups() + consumer_groups()) * warpgroup_threads;
  }
  FMHA_DEVICE constexpr int consumer_warps() const { return tile_m / warp_rows * slices(); }

  /// A warp's result over some of the keys: each lane's softmax, then its accumulators.
  FMHA_DEVICE constexpr int record_bytes() const {
    return 32 * (16 + 2 * round_up(head_dim_v, 16));
  }

  /// The second kernel's warps for a job, in each way. Each takes 16 features of a strip.
  FMHA_DEVICE constexpr int merge_warps() const { return consumer_warps() * slice_features() / 16; }

  /// The 16-bit words in a row of Q or K as the tensor cores read it.
  FMHA_DEVICE constexpr int qk_words() const { return fp8_q ? head_dim / 2 : head_dim; }
  FMHA_DEVICE constexpr int q_bytes() const {
    return warpgroup_rows * panels_for(qk_words()) * panel_row_bytes;
  }
  /// Whether a job of one strip is split among the warps. See serving/warp_split.cuh.
  FMHA_DEVICE constexpr bool splits_among_warps() const {
    return gathers && fp8_kv && greater(head_dim, head_dim_v) <= panel_row_bytes;
  }
  FMHA_DEVICE constexpr int stage_bytes() const {
    const int words = greater(qk_words(), fp8_weights ? head_dim_v / 2 : head_dim_v);
    return tile_n * (splits_among_warps() ? 2 : panels_for(words)) * panel_row_bytes;
  }
  /// A shared tile takes two slots of the ring. See wide/mainloop.cuh.
  FMHA_DEVICE constexpr int slots() const { return shares_tiles ? 2 * stages : stages; }
  FMHA_DEVICE constexpr int second_slot_offset() const {
    return shares_tiles ? tile_n * panels_for(head_dim - slice_features()) * panel_row_bytes : 0;
  }
  /// A wider output leaves in several turns, which leaves room for more stages. With FP8 weights
  /// the same place holds a Subtotal, in fp32.
  FMHA_DEVICE constexpr int staged_panels() const {
    return fp8_weights ? 2 * panels_for(head_dim_v) : lesser(panels_for(head_dim_v), 2);
  }
  FMHA_DEVICE constexpr int o_offset() const { return consumers() * q_bytes(); }
  /// A wide head stages no output. In its place is a warp's weights and factors for its partner.
  FMHA_DEVICE constexpr int message_bytes() const { return 32 * (tile_n + 8); }
  FMHA_DEVICE constexpr int stages_offset() const {
    return o_offset() +
           (is_wide() ? 4 * message_bytes() : tile_m * staged_panels() * panel_row_bytes);
  }
  FMHA_DEVICE constexpr int barriers_offset() const {
    return stages_offset() + stages * stage_bytes();
  }
  /// The slots' barriers are followed by those of each consumer's Q, and of each message.
  FMHA_DEVICE constexpr int q_barriers_offset() const {
    return barriers_offset() + slots() * barrier_bytes(fp8_kv);
  }
  FMHA_DEVICE constexpr int shared_bytes() const {
    return q_barriers_offset() + (consumers() + (is_wide() ? 4 : 0)) * barrier_bytes(false);
  }

  /// What each thread starts with. The producer then hands most of its share to the consumers.
  FMHA_DEVICE constexpr int launch_registers() const {
    return 65536 / (threads() * occupancy) / 8 * 8;
  }
  FMHA_DEVICE constexpr bool hands_over_registers() const { return launch_registers() < 256; }
  FMHA_DEVICE constexpr int consumer_registers() const {
    if (!hands_over_registers()) return 255;
    const int least = gathers ? 56 : fp8_kv ? 32 : 24;
    return lesser((all_registers() - producer_groups() * least) / consumer_groups() / 8 * 8, 240);
  }
  FMHA_DEVICE constexpr int producer_registers() const {
    return (all_registers() - consumer_groups() * consumer_registers()) / producer_groups() / 8 * 8;
  }
  /// Of one thread from each warpgroup.
  FMHA_DEVICE constexpr int all_registers() const {
    return threads() / warpgroup_threads * launch_registers();
  }
};

}  // namespace hopper
