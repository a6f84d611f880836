// Merging the parts of a wide head's split tiles, by the whole GPU.
//
// This kernel starts while `attention` is still ending, and reads the list of tiles meanwhile. Its
// time is that of a few trips to L2, so the rows are cut into as many items as there are warps.
#pragma once

#include "serving/merge.cuh"
#include "serving/split_list.cuh"

namespace serving {

class SplitRows {
 public:
  FMHA_DEVICE explicit SplitRows(const Params& params)
      : params_(params),
        tiles_(params),
        most_rows_(lesser(params.operands.rules.seqlen_q * packed_heads, tile_m)),
        runs_(tiles_.size() * most_rows_ * runs_in_a_row) {}

  FMHA_DEVICE void merge() const {
    runs_ > 2 * warps() ? merge_many() : merge_few();
    // Even with nothing to do, this kernel must not end first.
    ptx::wait_for_previous_kernel();
  }

 private:
  /// A run is 128 features, in quads of four.
  static constexpr int runs_in_a_row = head_dim_v / 128;
  static constexpr int run_quads = 32;

  FMHA_DEVICE static int warps() { return merge_threads / 32 * ptx::block_count(); }
  FMHA_DEVICE static int warp() {
    return ptx::thread_index() / 32 * ptx::block_count() + ptx::block_index();
  }
  FMHA_DEVICE static int lane() { return ptx::thread_index() % 32; }

  /// Eight lanes take a run.
  FMHA_DEVICE void merge_many() const {
    FMHA_KEEP_LOOP
    for (int run = 4 * warp() + lane() / 8; run < runs_; run += 4 * warps()) {
      with_row(run * run_quads + lane() % 8, [&](const Merge& parts, int row, int index) {
        parts.finish(params_.operands.o, row, index, parts.sum_of_parts<4, 2>(row, index));
      });
    }
  }

  /// A warp takes a run. If that would leave warps idle it takes fewer quads, and its lanes share
  /// out the parts in as many `ways`, which changes the order of the sum.
  FMHA_DEVICE void merge_few() const {
    constexpr int most_ways = deterministic ? 1 : 16;
    int ways = 1;
    while (ways < most_ways && 2 * ways * runs_ <= warps()) ways *= 2;
    const int quads_log2 = ptx::highest_bit(run_quads) - ptx::highest_bit(ways);
    const int quads = 1 << quads_log2;
    FMHA_KEEP_LOOP
    for (int item = warp(); item < runs_ * ways; item += warps()) {
      with_row(item * quads + (lane() & (quads - 1)), [&](const Merge& parts, int row, int index) {
        RowSum<1> sum = parts.sum_of_parts<1, 8>(row, index, lane() >> quads_log2, ways);
        FMHA_KEEP_LOOP
        for (int distance = quads; distance < 32; distance *= 2) sum.add_lane(distance);
        if (lane() < quads) parts.finish(params_.operands.o, row, index, sum);
      });
    }
  }

  /// Calls `visit(parts, row, the quad's index in the row)`, if the quad's tile has that row.
  template <typename Visit>
  FMHA_DEVICE void with_row(int quad, Visit visit) const {
    constexpr int row_quads = runs_in_a_row * run_quads;
    const Job job = tiles_[quad / row_quads / most_rows_];
    const int row = quad / row_quads % most_rows_;
    const Tile tile = job.whole_tile(params_.operands.rules);
    if (job.rows_from(tile, row) <= 0) return;
    const Merge parts(params_, job, tile.strip(0), tile_m, 0, lane());
    ptx::wait_for_previous_kernel();
    visit(parts, row, quad % row_quads);
  }

  const Params& params_;
  SplitList tiles_;
  int most_rows_;
  int runs_;
};

}  // namespace serving
