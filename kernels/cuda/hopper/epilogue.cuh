// Writing a finished tile. Each warp stages and stores its own rows, and waits for no other.
#pragma once

#include "hopper/products.cuh"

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
      if constexpr (!gathers) ptx::tma_store_wait();
      ptx::sync_warp();
    }
    stage_panel(place, output, panel, factor, lane);
    if constexpr (!gathers) ptx::fence_async_proxy();
    ptx::sync_warp();
    send(panel, place);
  }
}

}  // namespace hopper
