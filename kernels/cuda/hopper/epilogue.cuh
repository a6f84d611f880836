// Writing a finished tile. Each warp stages and stores its own rows, and waits for no other.
#pragma once

#include "hopper/products.cuh"
#include "hopper/tile.cuh"

namespace hopper {

/// Puts each panel of the output into shared memory, and calls `send(panel, its address)`. `warp`
/// counts the block's consumer warps.
template <typename Send>
FMHA_DEVICE void stage_output(const Output& output, RowPair factor, int warp, int lane, Send send) {
  constexpr int panel_bytes = warp_rows * panel_row_bytes;
  constexpr int staged = plan().staged_panels();
  const u32 staging = staging_of(warp);
  FMHA_UNROLL
  for (int panel = 0; panel < panels_for(head_dim_v); ++panel) {
    const u32 place = staging + panel % staged * panel_bytes;
    if (panel % staged == 0) {
      if constexpr (stores_by_tma) ptx::tma_store_wait();
      ptx::sync_warp();
    }
    stage_panel(place, output, panel, factor, lane);
    if constexpr (stores_by_tma) ptx::fence_async_proxy();
    ptx::sync_warp();
    send(panel, place);
  }
}

/// Finishes the strip's first `rows` rows, and writes them by plain stores, eight lanes to a row of
/// a panel.
FMHA_DEVICE void store_rows(const Strided& o, const Strip& strip, int rows, const Softmax& softmax,
                            const Output& output, int warp, int lane) {
  const RowPair factor = strip.sequence.finish_rows<packed_heads>(
      softmax, strip.head, strip.position, lane, strip.skew, gathers ? warp_rows : rows);
  const int chunk = lane % 8;
  stage_output(output, factor, warp, lane, [&](int panel, u32 staged) {
    FMHA_UNROLL
    for (int four = 0; four < warp_rows; four += 4) {
      const int row = four + lane / 8;
      u32 words[4];
      ptx::load_shared(words, swizzled(staged, row, chunk));
      char* const to =
          o.row(strip.sequence.query_batch(), strip.head_of(row), strip.position_of(row));
      if (row < rows && 8 * panel + chunk < head_dim_v / 8)
        ptx::store_global(to + panel * panel_row_bytes + 16 * chunk, words);
    }
  });
}

}  // namespace hopper
