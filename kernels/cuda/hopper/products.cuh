// The two matrix products of attention, for one warpgroup's 64 rows. Both only start the work.
#pragma once

#include "hopper/ring.cuh"
#include "ptx/wgmma.cuh"

namespace hopper {

using Scores = float[tile_n / 2];
using Weights = u32[tile_n / 16][4];
using Output = float[round_up(head_dim_v, 16) / 2];

template <typename T, int N>
FMHA_DEVICE void pin(T (&registers)[N]) {
  FMHA_UNROLL
  for (int i = 0; i < N; ++i) ptx::pin(registers[i]);
}
template <typename T, int N, int M>
FMHA_DEVICE void pin(T (&registers)[N][M]) {
  FMHA_UNROLL
  for (int i = 0; i < N; ++i) pin(registers[i]);
}

/// Describes a tile of `Rows` rows to wgmma, from `offset` bytes into it: panels with the 128-byte
/// swizzle, whose groups of 8 rows lie 1024 bytes apart.
template <int Rows>
FMHA_DEVICE u64 descriptor(u32 tile, int offset) {
  constexpr u32 high = (1024 >> 4) | 1U << 30;
  constexpr u32 panel_stride = Rows * panel_row_bytes >> 4;
  const u32 low = ((tile & 0x3ffff) >> 4) + (panel_stride << 16) + (offset >> 4);
  return u64{high} << 32 | low;
}

/// Features 16 · step to 16 · step + 15 of a tile.
template <int Rows>
FMHA_DEVICE u64 feature_step(u32 tile, int step) {
  return descriptor<Rows>(tile, step % 4 * 32 + step / 4 * Rows * panel_row_bytes);
}

/// A warpgroup's rows of Q, in shared memory or in registers. Hands the slot back as soon as it
/// can.
class Queries {
 public:
  FMHA_DEVICE Queries(Slot slot, int warp, int lane) : slot_(slot) {
    if constexpr (q_in_registers) {
      FMHA_UNROLL
      for (int step = 0; step < steps; ++step) {
        const u32 panel = slot.data + step / 4 * warpgroup_rows * panel_row_bytes;
        ptx::load_matrices(fragments_[step],
                           swizzled(panel, warp * warp_rows + lane % 16, step % 4 * 2 + lane / 16));
      }
    }
  }

  FMHA_DEVICE void start_scores(Scores& scores, Slot k) {
    // Behind a shuffle, the compiler cannot hold a wide row's many descriptors through the loop.
    const u32 rows = !q_in_registers && steps > 8 ? ptx::warp_uniform(slot_.data) : slot_.data;
    ptx::wgmma_fence();
    multiply<false>(scores, rows, k, 0);
    FMHA_UNROLL
    for (int step = 1; step < steps; ++step) multiply<true>(scores, rows, k, step);
    ptx::wgmma_commit();
  }

  FMHA_DEVICE void after_first_scores(int lane) const {
    if constexpr (q_in_registers) QRing::release(slot_, lane);
  }
  FMHA_DEVICE void after_last_scores(int lane) const {
    if constexpr (!q_in_registers) QRing::release(slot_, lane);
  }

 private:
  static constexpr int steps = round_up(head_dim, 16) / 16;

  template <bool Accumulate>
  FMHA_DEVICE void multiply(Scores& scores, u32 rows, Slot k, int step) {
    const u64 keys = feature_step<tile_n>(k.data, step);
    if constexpr (q_in_registers) {
      ptx::wgmma<Accumulate, false>(scores, fragments_[step], keys);
    } else {
      ptx::wgmma<Accumulate, false>(scores, feature_step<warpgroup_rows>(rows, step), keys);
    }
  }

  Slot slot_;
  u32 fragments_[steps][4];
};

FMHA_DEVICE void start_output(Output& output, Weights& weights, Slot v) {
  ptx::wgmma_fence();
  FMHA_UNROLL
  for (int step = 0; step < tile_n / 16; ++step) {
    ptx::wgmma<true, true>(output, weights[step],
                           descriptor<tile_n>(v.data, step * 16 * panel_row_bytes));
  }
  ptx::wgmma_commit();
}

}  // namespace hopper
