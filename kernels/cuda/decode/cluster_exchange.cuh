// How the splits of a tile bring their results together when their blocks form a cluster.
//
// Block b merges rows b, b + blocks, … and all send it their records of those rows, straight into
// its shared memory. That is about a microsecond quicker than the way through the L2 cache.
#pragma once

#include "decode/job.cuh"
#include "ptx/cluster.cuh"
#include "ptx/hopper.cuh"

namespace decode {

class ClusterExchange {
 public:
  FMHA_DEVICE ClusterExchange(const Params& /*params*/, const Job& job) {
    if (ptx::thread_index() == 0) {
      ptx::mbarrier_init(barrier(), 1);
      ptx::mbarrier_expect(barrier(), own_rows(job) * blocks * (head_dim_v + 2) * 4);
      ptx::fence_mbarrier_init();
    }
    ptx::sync_warp();
    ptx::cluster_arrive();
  }

  FMHA_DEVICE void finish(const Params& params, const Job& job) const {
    ptx::cluster_wait();
    for_each_piece(job.rows, [&](Piece piece) { send(job.split, piece, merge_slices(piece)); });
    ptx::mbarrier_wait(barrier(), 0);
    for_each_piece(own_rows(job), [&](Piece own) {
      const Piece slot{own.row * blocks, own.index};
      store_output(params.operands, job, {slot.row + job.split, own.index},
                   merge_shared<blocks>(inbox(), record_bytes, slot));
    });
  }

 private:
  static constexpr int blocks = plan().cluster;
  static_assert(tile_m % blocks == 0, "the inbox holds tile_m records");

  FMHA_DEVICE static u32 inbox() { return ptx::shared_base() + plan().inbox_offset(); }
  FMHA_DEVICE static u32 barrier() { return ptx::shared_base() + plan().signal_offset(); }

  FMHA_DEVICE static int own_rows(const Job& job) {
    return (job.rows - job.split + blocks - 1) / blocks;
  }

  FMHA_DEVICE static void send(int split, Piece piece, const Partial& partial) {
    const Words words = Words::of(partial, [](float number) { return ptx::to_bits(number); });
    const int owner = piece.row & (blocks - 1);
    const Piece slot{piece.row - owner + split, piece.index};
    ptx::send(owner, inbox() + slot.features_offset(), words.features, barrier());
    if (piece.index == 0) {
      ptx::send(owner, inbox() + slot.softmax_offset(), words.softmax, barrier());
    }
  }
};

}  // namespace decode
