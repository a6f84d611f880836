// One of the two warpgroups that compute a wide head's job, each a slice of the output's features.
#pragma once

#include "serving/chores.cuh"
#include "serving/merge.cuh"
#include "wide/mainloop.cuh"

namespace serving {

class WideConsumer {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE WideConsumer(const Params& params, int warp, int lane)
      : params_(params),
        warp_(warp),
        lane_(lane),
        mainloop_(params.operands.rules, warp % 4, lane) {}

  FMHA_DEVICE void run() {
    if constexpr (paged) fetch_page_table(params_, warp_, lane_);
    fetch_lengths(params_, warp_, lane_);
    warp_ < 4 ? take_jobs<leader>() : take_jobs<1 - leader>();
    clear_padding(params_, warp_, lane_);
  }

 private:
  static constexpr int leader = 1;

  template <int Slice>
  FMHA_DEVICE void take_jobs() {
    const Rules& rules = params_.operands.rules;
    JobRing jobs = job_ring();
    for (int round = 0;; ++round) {
      const Slot slot = jobs.take();
      const Job job = Job::read(slot);
      if (job.key_tiles == 0) return;
      Softmax softmax(rules.scale_log2);
      Output output = {};
      if constexpr (Slice == leader) {
        mainloop_.lead(job.tile(rules), round, softmax, output);
      } else {
        mainloop_.follow(job.key_tiles, output);
      }
      // Read again, as the main loop has no register to hold it in.
      finish<Slice>(Job::read(slot), softmax, output);
      JobRing::release(slot, lane_);
    }
  }

  template <int Slice>
  FMHA_DEVICE void finish(const Job& job, const Softmax& softmax, const Output& output) {
    const int warp = ptx::warp_uniform(warp_ % 4);
    const int lane = fresh_lane();
    const Tile tile = job.tile(params_.operands.rules);
    const Strip strip = tile.strip(warp);
    const int rows = lesser(job.rows_from(tile, warp * warp_rows), warp_rows);
    if (rows <= 0) return;
    if (job.parts > 1) {
      return Merge(params_, job, strip, rows, warp, lane).write(softmax, output, Slice);
    }
    RowPair factor;
    if constexpr (Slice == leader) {
      factor = strip.sequence.finish_rows<packed_heads>(softmax, strip.head, strip.position, lane,
                                                        strip.skew);
      mainloop_.mailbox().send(factor);
    } else {
      factor = mainloop_.mailbox().receive();
    }
    store(strip, rows, output, factor, Slice * plan().slice_features(), lane);
  }

  /// Shared memory has no room to stage the output. Neighbouring lanes swap a pair of features, so
  /// that four of them write a whole sector.
  FMHA_DEVICE void store(const Strip& strip, int rows, const Output& output, RowPair factor,
                         int first_feature, int lane) const {
    const bool is_odd = lane % 2 != 0;
    FMHA_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = 8 * half + lane / 4;
      char* const to = params_.operands.o.row(strip.sequence.query_batch(), strip.head_of(row),
                                              strip.position_of(row)) +
                       2 * (first_feature + lane % 2 * 8 + lane / 2 % 2 * 4);
      const auto pair = [&](int i) {
        return ptx::pack_output(output[i] * factor.of[half], output[i + 1] * factor.of[half]);
      };
      FMHA_UNROLL
      for (int step = 0; step < plan().slice_features() / 16; ++step) {
        const u32 low = pair(8 * step + 2 * half);
        const u32 high = pair(8 * step + 2 * half + 4);
        const u32 other = ptx::shuffle(static_cast<int>(is_odd ? low : high), lane ^ 1);
        const u32 words[2] = {is_odd ? other : low, is_odd ? high : other};
        if (row < rows) ptx::store_global(to + 32 * step, words);
      }
    }
  }

  const Params& params_;
  int warp_;
  int lane_;
  WideMainloop mainloop_;
};

}  // namespace serving
