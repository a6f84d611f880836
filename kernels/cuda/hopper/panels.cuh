// Writing to tiles in shared memory, in the layout that TMA and wgmma read.
#pragma once

#include "common/softmax.cuh"
#include "hopper/sizes.cuh"
#include "ptx/hopper.cuh"
#include "ptx/memory.cuh"

namespace hopper {

/// The address of a row's 16-byte chunk in a panel, under the 128-byte swizzle.
FMHA_DEVICE u32 swizzled(u32 panel, int row, int chunk) {
  return panel + row * panel_row_bytes + ((chunk ^ (row & 7)) << 4);
}

/// Starts to copy a tile that is one box high, panel by panel.
template <int Rows, int Features>
FMHA_DEVICE void load_tile(u32 tile, const TensorMap& map, Corner at, u32 barrier) {
  FMHA_UNROLL
  for (int panel = 0; panel < panels_for(Features); ++panel, at.feature += panel_features) {
    ptx::tma_load(tile + panel * Rows * panel_row_bytes, map, at, barrier);
  }
}

/// Rounds one panel of a warp's accumulators, and puts it into the 16 rows at `place`.
template <int N>
FMHA_DEVICE void stage_panel(u32 place, const float (&sums)[N], int panel, RowPair factor,
                             int lane) {
  FMHA_UNROLL
  for (int step = 0; step < 4; ++step) {
    if (32 * panel + 8 * step >= N) break;
    u32 matrices[4];
    FMHA_UNROLL
    for (int matrix = 0; matrix < 4; ++matrix) {
      const int i = 32 * panel + 8 * step + 2 * matrix;
      const float scale = factor.of[row_of(i)];
      matrices[matrix] = ptx::pack_output(sums[i] * scale, sums[i + 1] * scale);
    }
    ptx::store_matrices(swizzled(place, lane % 16, 2 * step + lane / 16), matrices);
  }
}

/// For a warpgroup: zeroes the rows from `first` up to `end` of a tile.
template <int Rows, int Features>
FMHA_DEVICE void clear_rows(u32 tile, int first, int end, int thread) {
  FMHA_KEEP_LOOP
  for (int byte = first * panel_row_bytes + 8 * thread; byte < end * panel_row_bytes;
       byte += 8 * warpgroup_threads) {
    FMHA_UNROLL
    for (int panel = 0; panel < panels_for(Features); ++panel) {
      ptx::store_shared(tile + panel * Rows * panel_row_bytes + byte, 0, 0);
    }
  }
}

}  // namespace hopper
