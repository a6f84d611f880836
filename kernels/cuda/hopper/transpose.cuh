// Transposing an FP8 tile of V in place, as the FP8 tensor cores want a feature's keys adjacent.
//
// The 16 rows of a group of keys become a row of 16 bytes for each feature, unswizzled.
// Word t of such a row has the keys 2t, 2t + 1, 2t + 8 and 2t + 9: the four whose scores a lane
// has, so the weights need no shuffle.
#pragma once

#include "common/sequence.cuh"
#include "hopper/stages.cuh"
#include "ptx/ampere.cuh"

namespace hopper {

/// The bytes of a lane's word whose keys are `used`, which is counted from the group's first.
FMHA_DEVICE u32 bytes_in_use(KeyRange used, int lane) {
  u32 mask = 0;
  FMHA_UNROLL
  for (int byte = 0; byte < 4; ++byte) {
    const int key = 2 * (lane % 4) + byte % 2 + byte / 2 * 8;
    if (key >= used.first && key < used.end) mask |= 0xffU << 8 * byte;
  }
  return mask;
}

/// ldmatrix moves pairs of features, which a permutation of bytes then parts. Half of the lanes
/// take the odd feature first, so that a stored matrix has no two rows in a bank.
FMHA_DEVICE void transpose_group(u32 group, u32 mask, int lane) {
  constexpr int steps = round_up(head_dim_v, 32) / 32;
  u32 pairs[steps][4];
  FMHA_UNROLL
  for (int step = 0; step < steps; ++step) {
    ptx::load_transposed(pairs[step], swizzled(group, lane % 16, lane / 16) ^ 32 * step);
  }
  ptx::sync_warp();
  const u32 picks = lane < 16 ? 0x6420 : 0x7531;
  const int feature = lane / 16 * 16 + lane % 8 * 2 + (lane / 4 + lane / 8) % 2;
  FMHA_UNROLL
  for (int step = 0; step < steps; ++step) {
    u32 rows[4];
    FMHA_UNROLL
    for (int i = 0; i < 4; ++i) {
      const u32* const keys = &pairs[step][i / 2 * 2];
      rows[i] = ptx::pick_bytes(keys[0], keys[1], picks ^ i % 2 * 0x1111) & mask;
    }
    ptx::store_matrices(group + (32 * step + feature) * key_group_keys, rows);
  }
}

/// For each of the relay's warps. TMA may also bring keys that are not `used`. They become zeros,
/// as a weight of 0 would not cancel a NaN.
FMHA_DEVICE void transpose_tile(u32 tile, KeyRange used, int warp, int lane) {
  constexpr bool has_unused_keys = ragged_q || ragged_k || paged;
  FMHA_KEEP_LOOP
  for (int key = warp * key_group_keys; key < tile_n;
       key += plan().relay_warps() * key_group_keys) {
    const u32 mask = has_unused_keys ? bytes_in_use(used.counted_from(key), lane) : ~0U;
    transpose_group(tile + key * panel_row_bytes, mask, lane);
  }
}

}  // namespace hopper
