// Products of tiles, for one warpgroup. Each only starts the work, as one group of wgmma.
#pragma once

#include "hopper/panels.cuh"
#include "ptx/wgmma.cuh"

namespace hopper {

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

/// Rows 16 · step to 16 · step + 15 of a tile, which wgmma transposes.
template <int Rows>
FMHA_DEVICE u64 row_step(u32 tile, int step) {
  return descriptor<Rows>(tile, step * 16 * panel_row_bytes);
}

/// A warpgroup's 64 rows, which start at `first` in a tile of `Rows`. FP8 rows count as half as
/// many `Features`.
template <int Features, int Rows, bool InRegisters = false, bool Fp8 = false>
class OwnRows {
 public:
  FMHA_DEVICE OwnRows(u32 first, int warp, int lane) : first_(first) {
    if constexpr (InRegisters) {
      FMHA_UNROLL
      for (int step = 0; step < steps; ++step) {
        const u32 panel = first + step / 4 * Rows * panel_row_bytes;
        ptx::load_matrices(fragments_[step],
                           swizzled(panel, warp * warp_rows + lane % 16, step % 4 * 2 + lane / 16));
      }
    }
  }

  /// The dot product of each row with each row of another tile.
  template <int N>
  FMHA_DEVICE void start_product(float (&dots)[N], u32 other) {
    start_part<0, Features, false>(dots, other);
  }

  /// The same over the features from `First` up to `End`, which are all that the other tile has.
  template <int First, int End, bool Accumulate, int N>
  FMHA_DEVICE void start_part(float (&dots)[N], u32 other) {
    // Behind a shuffle, the compiler cannot hold a wide row's many descriptors through the loop.
    const u32 rows = !InRegisters && steps > 8 ? ptx::warp_uniform(first_) : first_;
    ptx::wgmma_fence();
    multiply<Accumulate>(dots, rows, First / 16, feature_step<2 * N>(other, 0));
    FMHA_UNROLL
    for (int step = 1; 16 * step < End - First; ++step) {
      multiply<true>(dots, rows, First / 16 + step, feature_step<2 * N>(other, step));
    }
    ptx::wgmma_commit();
  }

 private:
  static constexpr int steps = round_up(Features, 16) / 16;

  template <bool Accumulate, int N>
  FMHA_DEVICE void multiply(float (&dots)[N], u32 rows, int step, u64 columns) {
    if constexpr (Fp8 && InRegisters) {
      ptx::wgmma_fp8<Accumulate>(dots, fragments_[step], columns);
    } else if constexpr (Fp8) {
      ptx::wgmma_fp8<Accumulate>(dots, feature_step<Rows>(rows, step), columns);
    } else if constexpr (InRegisters) {
      ptx::wgmma<Accumulate, false>(dots, fragments_[step], columns);
    } else {
      ptx::wgmma<Accumulate, false>(dots, feature_step<Rows>(rows, step), columns);
    }
  }

  u32 first_;
  u32 fragments_[steps][4];
};

/// Adds a tile's rows, with a weight for each, to each row of `sums`.
template <int N, int Steps>
FMHA_DEVICE void start_weighted_sum(float (&sums)[N], u32 (&weights)[Steps][4], u32 tile) {
  ptx::wgmma_fence();
  FMHA_UNROLL
  for (int step = 0; step < Steps; ++step) {
    ptx::wgmma<true, true>(sums, weights[step], row_step<16 * Steps>(tile, step));
  }
  ptx::wgmma_commit();
}

/// Keys 32 · step to 32 · step + 31 of a tile, as transpose.cuh leaves it.
FMHA_DEVICE u64 key_step(u32 tile, int step) {
  constexpr u32 group_stride = key_group_keys * panel_row_bytes >> 4;
  constexpr u32 eight_features_stride = 8 * key_group_keys >> 4;
  const u32 low = ((tile & 0x3ffff) >> 4) + (group_stride << 16) + 2 * step * group_stride;
  return u64{eight_features_stride} << 32 | low;
}

/// The same in FP8, on a transposed tile.
template <int N, int Steps>
FMHA_DEVICE void start_weighted_fp8_sum(float (&sums)[N], u32 (&weights)[Steps][4], u32 tile) {
  ptx::wgmma_fence();
  FMHA_UNROLL
  for (int step = 0; step < Steps; ++step) {
    ptx::wgmma_fp8<true>(sums, weights[step], key_step(tile, step));
  }
  ptx::wgmma_commit();
}

}  // namespace hopper
