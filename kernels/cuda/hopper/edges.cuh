// What a consumer does at the edges of the mask and at the ends of a sequence.
#pragma once

#include "common/scores.cuh"
#include "hopper/products.cuh"

namespace hopper {

/// A warp's rows and one tile of keys.
struct Patch {
  const Sequence& sequence;
  int position;
  int key;

  FMHA_DEVICE bool is_all_visible() const {
    const int last = position + warp_positions - 1;
    return key + tile_n <= sequence.keys_seen(position).end && !sequence.is_padding(last) &&
           (!windowed || key >= sequence.keys_seen(last).first);
  }

  /// Padding may hold anything, so its rows see no key.
  FMHA_DEVICE KeyRange columns_seen(int row) const {
    const int own = position + row / packed_heads;
    if (sequence.is_padding(own)) return {0, 0};
    return sequence.keys_seen(own).counted_from(key);
  }
};

/// Caps and masks the scores. Only a patch on an edge pays for masking.
FMHA_DEVICE void adjust(Scores& scores, Patch patch, const Rules& rules, int lane) {
  if constexpr (softcapped) cap_scores(scores, rules.cap_ratio);
  if (patch.is_all_visible()) return;
  const KeyRange seen[2] = {patch.columns_seen(lane / 4), patch.columns_seen(lane / 4 + 8)};
  mask_outside(scores, seen, lane);
}

/// Zeroes some rows of a tile of V. TMA also brings keys that no query sees, and a weight of 0
/// would not cancel a NaN. Each warpgroup that reads the tile writes the same zeros.
FMHA_DEVICE void clear_values(Slot v, KeyRange rows, int warp, int lane) {
  constexpr int panel_bytes = tile_n * panel_row_bytes;
  FMHA_KEEP_LOOP
  for (int byte = rows.first * panel_row_bytes + 8 * (warp % 4 * 32 + lane);
       byte < rows.end * panel_row_bytes; byte += 8 * warpgroup_threads) {
    FMHA_UNROLL
    for (int panel = 0; panel < panels_for(head_dim_v); ++panel) {
      ptx::store_shared(v.data + panel * panel_bytes + byte, 0, 0);
    }
  }
  ptx::fence_async_proxy();
  ptx::named_barrier_sync(1 + consumers + warp / 4, warpgroup_threads);
}

}  // namespace hopper
