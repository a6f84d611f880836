// The sizes that TMA and wgmma impose.
#pragma once

#include "common/types.cuh"

namespace hopper {

/// A tile is kept as panels of 64 features: one TMA box wide, and one span of the 128-byte swizzle.
constexpr int panel_features = 64;
constexpr int panel_row_bytes = 128;
constexpr int warpgroup_threads = 128;
constexpr int warpgroup_rows = 64;
constexpr int warp_rows = 16;

/// The keys that lie side by side in a transposed FP8 tile of V.
constexpr int key_group_keys = 16;

/// A slot of a ring has a "full" and an "empty" barrier of 8 bytes, and a third if it is relayed.
FMHA_DEVICE constexpr int barrier_bytes(bool is_relayed) { return is_relayed ? 32 : 16; }

/// TMA fills the last panel with zeros.
FMHA_DEVICE constexpr int panels_for(int features) {
  return round_up(features, panel_features) / panel_features;
}

}  // namespace hopper
