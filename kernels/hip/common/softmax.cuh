// Online softmax for one query, whose scores are split between two lanes.
#pragma once

#include "common/matrix.cuh"

namespace amd {

constexpr float infinity = __builtin_inff();
constexpr int key_blocks = TILE_N / side;
constexpr int key_steps = TILE_N / 16;

using Scores = Accumulator[key_blocks];
using Weights = Chunk[key_steps];  ///< A lane's half of each step.

/// The keys from `begin` up to `end`.
struct Keys {
  int begin;
  int end;
};

/// Hides all scores but those of `visible`, which counts from the tile's first key.
FMHA_INLINE void mask(Scores& scores, Keys visible) {
  const u32 begin = visible.begin - key_of(0, lane_half());
  const u32 count = visible.end > visible.begin ? visible.end - visible.begin : 0;
  FMHA_UNROLL
  for (int i = 0; i < key_blocks * lane_results; ++i) {
    // A key before the first wraps around, so one comparison serves for both ends.
    if (key_of(i, 0) - begin >= count) scores[i / lane_results][i % lane_results] = -infinity;
  }
}

/// Turns scores into weights, 2^(score · scale - offset).
class Softmax {
 public:
  /// Takes a tile. Returns the factor by which the output so far must be scaled.
  FMHA_INLINE float update(Scores& scores, float scale_log2, Weights& weights) {
    const auto score = [&](int i) { return scores[i / lane_results][i % lane_results]; };
    float largest = score(0);
    FMHA_UNROLL
    for (int i = 1; i < key_blocks * lane_results; ++i) {
      largest = __builtin_fmaxf(largest, score(i));
    }
    largest = __builtin_fmaxf(largest, other_half(largest));
    largest = __builtin_fmaxf(largest, largest_);
    const float factor = largest == largest_ ? 1.0F : exp2((largest_ - largest) * scale_log2);
    largest_ = largest;

    // The FMA below leaves the offset's rounding error in the exponent, where that of a score of
    // 10^10 would overflow. So a large maximum is subtracted before the scores are scaled.
    if (any_lane(__builtin_fabsf(largest * scale_log2) > largest_offset)) {
      FMHA_UNROLL
      for (Accumulator& block : scores) block -= largest;
      largest = 0.0F;
    }
    const float offset = largest * scale_log2 - headroom_log2;

    float sums[2] = {sum_ * factor, 0.0F};
    FMHA_UNROLL
    for (int i = 0; i < key_blocks * lane_results; i += 2) {
      const float low = exp2(__builtin_fmaf(score(i), scale_log2, -offset));
      const float high = exp2(__builtin_fmaf(score(i + 1), scale_log2, -offset));
      weights[i / 8][i / 2 % 4] = pack(low, high);
      sums[0] += low;
      sums[1] += high;
    }
    sum_ = sums[0] + sums[1];
    return factor;
  }

  /// What the output must be scaled by at the end: 0 for a query that saw no key.
  FMHA_INLINE float normalizer() const {
    const float total = sum_ + other_half(sum_);
    return total == 0.0F ? 0.0F : 1.0F / total;
  }

 private:
  /// The largest weight is 2^12, not 1: gfx90a's MFMA takes fp16 values under 2^-14 as zero.
  static constexpr float headroom_log2 = 12.0F;
  static constexpr float largest_offset = 4096.0F;

  float largest_ = -0x1.fffffep127F;  ///< The lowest float, because -inf - -inf is NaN.
  float sum_ = 0.0F;
};

}  // namespace amd
