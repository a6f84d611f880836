// Widening an FP8 tile to 16 bits. It lands in the first panels of its slot, and grows in place.
#pragma once

#include "common/fp8.cuh"
#include "hopper/stages.cuh"

namespace hopper {

/// A warp takes eight rows at a time, and reads the next eight before it writes them. Eight
/// neighbouring lanes take the same chunk of each row, so no two meet in a bank.
template <int Panel, int Features>
FMHA_DEVICE void widen_panel(u32 tile, int warp, int lane) {
  constexpr int warps = plan().relay_warps();
  constexpr int group_rows = 8;
  constexpr int groups = tile_n / group_rows;
  constexpr int turns = round_up(groups, warps) / warps;
  constexpr int halves = panels_for(Features);
  constexpr int panel_bytes = tile_n * panel_row_bytes;
  constexpr int turn_bytes = warps * group_rows * panel_row_bytes;
  const int row = warp * group_rows + lane % group_rows;
  const int chunk = lane / group_rows;
  const u32 from = swizzled(tile + Panel * panel_bytes, row, chunk);
  const u32 to = swizzled(tile + 2 * Panel * panel_bytes, row, 2 * chunk);
  const auto has = [&](int turn) {
    return (turn + 1) * warps <= groups || (turn < turns && turn * warps + warp < groups);
  };
  u32 narrow[2][halves][4];
  FMHA_UNROLL
  for (int turn = -1; turn < turns; ++turn) {
    FMHA_UNROLL
    for (int half = 0; half < halves; ++half) {
      const u32 address = (from ^ half * 64) + (turn + 1) * turn_bytes;
      if (has(turn + 1)) ptx::load_shared(narrow[(turn + 1) % 2][half], address);
    }
    if (turn < 0 || !has(turn)) continue;
    ptx::sync_warp();
    FMHA_UNROLL
    for (int i = 0; i < 2 * halves; ++i) {
      const u32* const eight = &narrow[turn % 2][i / 2][i % 2 * 2];
      const u32 wide[4] = {widen_fp8<0, 1>(eight[0]), widen_fp8<2, 3>(eight[0]),
                           widen_fp8<0, 1>(eight[1]), widen_fp8<2, 3>(eight[1])};
      ptx::store_shared((to ^ i % 2 * 16) + i / 2 * panel_bytes + turn * turn_bytes, wide);
    }
  }
}

/// For each of the relay's warps.
template <int Features>
FMHA_DEVICE void widen_tile(u32 tile, int warp, int lane) {
  // The second panel goes first, as the first grows into its place.
  if constexpr (Features > panel_row_bytes) {
    widen_panel<1, Features - panel_row_bytes>(tile, warp, lane);
  }
  widen_panel<0, lesser(Features, panel_row_bytes)>(tile, warp, lane);
}

}  // namespace hopper
