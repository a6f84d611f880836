// A consumer: one warpgroup that computes 64 rows of each job, if the job has so many.
#pragma once

#include "hopper/epilogue.cuh"
#include "hopper/mainloop.cuh"
#include "serving/chores.cuh"
#include "serving/merge.cuh"
#include "serving/warp_split.cuh"

namespace serving {

class Consumer {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE Consumer(const Params& params, int warp, int lane)
      : params_(params),
        rules_(params.operands.rules),
        warp_(warp),
        lane_(lane),
        mainloop_(rules_, warp, lane) {}

  FMHA_DEVICE void run() {
    fetch_lengths(params_, warp_, lane_);
    JobRing jobs = job_ring();
    for (int round = 0;; ++round) {
      const Slot slot = jobs.take();
      const Job job = Job::read(slot);
      if (job.key_tiles == 0) break;
      const Tile tile = job.tile(rules_);
      if (plan().splits_among_warps() && ptx::warp_uniform(job.is_split_among_warps(rules_))) {
        split_among_warps(job, round);
      } else if (ptx::warp_uniform(job.rows_from(tile, warp_ / 4 * warpgroup_rows)) > 0) {
        Softmax softmax(tile.sequence.scale_log2(tile.head));
        Output output = {};
        if constexpr (deterministic) mainloop_.forget_scores();
        mainloop_.attend(tile, round, softmax, output);
        // Read again, as the main loop has no register to hold it in.
        finish(Job::read(slot), softmax, output);
      } else {
        mainloop_.sit_out(job.key_tiles, round);
      }
      JobRing::release(slot, lane_);
    }
    clear_padding(params_, warp_, lane_);
  }

 private:
  FMHA_DEVICE void split_among_warps(const Job& job, int round) {
    if constexpr (plan().splits_among_warps()) {
      WarpSplit<plan().consumer_warps()>(params_, job, ptx::warp_uniform(warp_), fresh_lane())
          .run(mainloop_.ring(), round);
    }
  }

  FMHA_DEVICE void finish(const Job& job, const Softmax& softmax, const Output& output) const {
    const int warp = ptx::warp_uniform(warp_);
    const int lane = fresh_lane();
    const Tile tile = job.tile(rules_);
    const Strip strip = tile.strip(warp);
    const int rows = lesser(job.rows_from(tile, warp * warp_rows), warp_rows);
    if (rows <= 0) return;
    if (job.parts == 1)
      return store_rows(params_.operands.o, strip, rows, softmax, output, warp, lane);
    const Merge merge(params_, job, strip, rows, warp, lane);
    if (merge.publish(softmax, output)) merge.collect(params_.operands.o);
  }

  const Params& params_;
  const Rules& rules_;
  int warp_;
  int lane_;
  Mainloop mainloop_;
};

}  // namespace serving
