// A consumer: one warpgroup that computes 64 rows of each tile.
#pragma once

#include "hopper/epilogue.cuh"
#include "hopper/mainloop.cuh"
#include "hopper/merge.cuh"
#include "hopper/schedule.cuh"

namespace hopper {

class Consumer {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE Consumer(const Params& params, int warp, int lane)
      : params_(params), warp_(warp), lane_(lane), mainloop_(params.rules, warp, lane) {}

  FMHA_DEVICE void run() {
    for (int round = 0; job_in_round(params_, round).index < params_.jobs; ++round) {
      attend(job_in_round(params_, round), round);
    }
    ptx::tma_store_wait();
  }

 private:
  FMHA_DEVICE void attend(const Job& job, int round) {
    const Tile tile = tile_of(params_, job);
    const int position = tile.strip(warp_).position;
    Softmax softmax(tile.sequence.scale_log2(tile.head));
    Output output = {};
    mainloop_.attend(tile, round, softmax, output);
    if (job.is_split) {
      if (is_skewed ? tile.stored_rows(warp_) <= 0 : position >= params_.rules.seqlen_q) return;
      const Merge merge(params_.last_wave, job, warp_, lane_);
      if (params_.last_wave.merge_ways > 0) ptx::let_next_kernel_start();
      merge.publish(softmax, output);
      if (params_.last_wave.merge_ways > 0 || !merge.is_last()) return;
      merge.collect(softmax, output);
    }
    if constexpr (!stores_by_tma) {
      const int warp = ptx::warp_uniform(warp_);
      return store_rows(params_.output, tile.strip(warp), tile.stored_rows(warp), softmax, output,
                        warp, fresh_lane());
    }
    const RowPair factor =
        tile.sequence.finish_rows<packed_heads>(softmax, tile.head, position, lane_);
    stage_output(output, factor, warp_, lane_, [&](int panel, u32 staged) {
      const Corner at{panel * panel_features, tile.head, position, tile.sequence.query_batch()};
      if (ptx::elect_one()) ptx::tma_store(params_.o, at, staged);
    });
  }

  const Params& params_;
  int warp_;
  int lane_;
  Mainloop mainloop_;
};

}  // namespace hopper
