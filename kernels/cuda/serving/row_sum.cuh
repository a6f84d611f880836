// One row's result over some of the keys, as the lanes that share the row add it up.
#pragma once

#include "common/softmax.cuh"
#include "ptx/memory.cuh"

namespace serving {

/// A lane has `Pieces` runs of four features, which are not normalised.
template <int Pieces>
struct RowSum {
  float features[Pieces][4] = {};
  float offset = no_offset;
  float total = 0.0F;

  /// Takes in the result over other keys.
  FMHA_DEVICE void add(float other_offset, float other_total, const u32 (&others)[Pieces][4]) {
    const float raised = fmaxf(offset, other_offset);
    const float own = ptx::exp2(offset - raised);
    const float other = ptx::exp2(other_offset - raised);
    offset = raised;
    total = fmaf(other, other_total, own * total);
    FMHA_UNROLL
    for (int j = 0; j < 4 * Pieces; ++j) {
      float& feature = features[j / 4][j % 4];
      feature = fmaf(other, ptx::from_bits(others[j / 4][j % 4]), own * feature);
    }
  }

  /// The same for that of the lane whose number differs in these bits.
  FMHA_DEVICE void add_lane(int lanes) {
    u32 others[Pieces][4];
    FMHA_UNROLL
    for (int j = 0; j < 4 * Pieces; ++j) {
      others[j / 4][j % 4] = ptx::to_bits(ptx::shuffle_xor(features[j / 4][j % 4], lanes));
    }
    const float other_offset = ptx::shuffle_xor(offset, lanes);
    add(other_offset, ptx::shuffle_xor(total, lanes), others);
  }
};

}  // namespace serving
