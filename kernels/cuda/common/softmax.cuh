// Online softmax over the accumulators of a 16-row matrix product, as mma and wgmma lay them out:
// element i of lane l is row l / 4 + 8 · (i / 2 % 2), column 8 · (i / 4) + 2 · (l % 4) + i % 2.
#pragma once

#include "ptx/warp.cuh"

#ifdef __CUDACC__
#define FMHA_INFINITY __int_as_float(0x7f800000)
#else
#define FMHA_INFINITY __builtin_inff()
#endif

constexpr float log2_e = 1.44269504F;

FMHA_DEVICE constexpr int row_of(int element) { return element / 2 % 2; }

/// A number for each of a thread's two rows.
struct RowPair {
  float of[2];
};

template <int N>
FMHA_DEVICE void scale_rows(float (&accumulators)[N], RowPair factor) {
  FMHA_UNROLL
  for (int i = 0; i < N; ++i) accumulators[i] *= factor.of[row_of(i)];
}

/// Turns scores into weights 2^(score · scale - offset), rounded and packed as the A operand of the
/// product with V.
///
/// Any offset gives the same softmax, so long as the weights stay in range. The first tile sets it
/// to the row's maximum, which keeps the largest weight at 1 or more. Later tiles just try it, with
/// no search for a maximum and no rescaling of the output; only a tile whose weights come out too
/// large is done again with a new offset.
class Softmax {
 public:
  FMHA_DEVICE explicit Softmax(float scale_log2) : scale_(scale_log2) {}

  /// Takes a tile with the offset as it stands. If it returns false, call update() instead.
  template <int N>
  FMHA_DEVICE bool try_update(const float (&scores)[N], u32 (&weights)[N / 8][4]) {
    // A sum bounds each of its terms. While a row has seen no key its offset is -inf, and the sum
    // is infinite or NaN, which fails here too.
    const RowPair sums = exponentiate(scores, offset_, weights);
    if (ptx::any_lane(!(sums.of[0] + sums.of[1] <= largest_weight))) return false;
    sum_.of[0] += sums.of[0];
    sum_.of[1] += sums.of[1];
    return true;
  }

  /// Raises the offset to the tile's maximum and takes the tile. Returns the factor by which the
  /// output so far must be scaled.
  template <int N>
  FMHA_DEVICE RowPair update(const float (&scores)[N], u32 (&weights)[N / 8][4]) {
    const RowPair largest = row_maxima(scores);
    RowPair factor;
    RowPair finite_offset;
    FMHA_UNROLL
    for (int row = 0; row < 2; ++row) {
      const float raised = fmaxf(offset_.of[row], largest.of[row] * scale_);
      finite_offset.of[row] = raised == -FMHA_INFINITY ? 0.0F : raised;
      factor.of[row] = ptx::exp2(offset_.of[row] - finite_offset.of[row]);
      offset_.of[row] = raised;
    }
    const RowPair sums = exponentiate(scores, finite_offset, weights);
    FMHA_UNROLL
    for (int row = 0; row < 2; ++row) sum_.of[row] = sum_.of[row] * factor.of[row] + sums.of[row];
    return factor;
  }

  /// What the outputs of two softmaxes must be scaled by before they are added.
  struct Factors {
    RowPair own;
    RowPair other;
  };

  /// Takes in the offsets() and sums() that the same lane has found over other keys.
  FMHA_DEVICE Factors absorb(RowPair offsets, RowPair sums) {
    Factors factors;
    FMHA_UNROLL
    for (int row = 0; row < 2; ++row) {
      const float raised = fmaxf(offset_.of[row], offsets.of[row]);
      const float finite_offset = raised == -FMHA_INFINITY ? 0.0F : raised;
      factors.own.of[row] = ptx::exp2(offset_.of[row] - finite_offset);
      factors.other.of[row] = ptx::exp2(offsets.of[row] - finite_offset);
      sum_.of[row] = sum_.of[row] * factors.own.of[row] + sums.of[row] * factors.other.of[row];
      offset_.of[row] = raised;
    }
    return factors;
  }

  [[nodiscard]] FMHA_DEVICE RowPair offsets() const { return offset_; }

  /// This thread's share of totals().
  [[nodiscard]] FMHA_DEVICE RowPair sums() const { return sum_; }

  /// The sum of each row's weights.
  [[nodiscard]] FMHA_DEVICE RowPair totals() const {
    RowPair total = sum_;
    FMHA_UNROLL
    for (float& sum : total.of) {
      sum += ptx::shuffle_xor(sum, 1);
      sum += ptx::shuffle_xor(sum, 2);
    }
    return total;
  }

 private:
  static constexpr float largest_weight = 4096.0F;

  template <int N>
  FMHA_DEVICE static RowPair row_maxima(const float (&scores)[N]) {
    float chains[4] = {scores[0], scores[1], scores[2], scores[3]};
    FMHA_UNROLL
    for (int i = 4; i < N; ++i) chains[i % 4] = fmaxf(chains[i % 4], scores[i]);
    RowPair largest{{fmaxf(chains[0], chains[1]), fmaxf(chains[2], chains[3])}};
    FMHA_UNROLL
    for (float& value : largest.of) {
      value = fmaxf(value, ptx::shuffle_xor(value, 1));
      value = fmaxf(value, ptx::shuffle_xor(value, 2));
    }
    return largest;
  }

  /// Returns this thread's share of each row's sum.
  template <int N>
  FMHA_DEVICE RowPair exponentiate(const float (&scores)[N], RowPair offset,
                                   u32 (&weights)[N / 8][4]) const {
    RowPair sums;
    FMHA_UNROLL
    for (int i = 0; i < N; i += 2) {
      const int row = row_of(i);
      const float low = ptx::exp2(fmaf(scores[i], scale_, -offset.of[row]));
      const float high = ptx::exp2(fmaf(scores[i + 1], scale_, -offset.of[row]));
      weights[i / 8][i / 2 % 4] = ptx::pack(low, high);
      sums.of[row] = i < 4 ? low + high : sums.of[row] + (low + high);
    }
    return sums;
  }

  float scale_;
  RowPair offset_{{-FMHA_INFINITY, -FMHA_INFINITY}};
  RowPair sum_{{0.0F, 0.0F}};
};
