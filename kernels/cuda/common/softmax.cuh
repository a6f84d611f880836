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

/// The offset of a row that has seen no key: the lowest float, because -inf - -inf is NaN.
constexpr float no_offset = -0x1.fffffep127F;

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

/// Whether weights for `N` scores, in `Steps` runs of four registers, are packed four to a
/// register.
template <int N, int Steps>
constexpr bool are_fp8_weights = 16 * Steps == N;

/// Turns scores into weights 2^(score · scale - offset), rounded and packed as the A operand of the
/// product with V.
///
/// Any offset gives the same softmax, so long as the weights stay in range. The first tile sets it
/// from the row's maximum. Later tiles just try it, with no search for a maximum and no rescaling
/// of the output; only a tile whose weights come out too large is done again with a new offset.
///
/// FP8 weights have little range: see raise().
class Softmax {
 public:
  FMHA_DEVICE explicit Softmax(float scale_log2) : scale_(scale_log2) {}

  /// Takes a tile with the offset as it stands. If it returns false, call update() instead. A tile
  /// `is_checked` if it has been through raise(), or has not outgrown the offset.
  template <int N, int Steps>
  FMHA_DEVICE bool try_update(const float (&scores)[N], u32 (&weights)[Steps][4],
                              bool is_checked = false) {
    const RowPair sums = exponentiate(
        scores, weights, [&](float score, float offset) { return fmaf(score, scale_, -offset); });
    // A sum bounds each of its terms.
    const bool may_saturate = are_fp8_weights<N, Steps> && !is_checked;
    const float limit = may_saturate ? fminf(largest_sum_, largest_fp8) : largest_sum_;
    if (ptx::any_lane(!(sums.of[0] + sums.of[1] <= limit))) return false;
    add(sums);
    return true;
  }

  /// Raises the offset and takes the tile, whatever its scores. Returns what raise() does.
  template <int N, int Steps>
  FMHA_DEVICE RowPair update(const float (&scores)[N], u32 (&weights)[Steps][4]) {
    const RowPair factor = raise<are_fp8_weights<N, Steps>>(scores);
    add(exponentiate(scores, weights, [&](float score, float offset) {
      return ptx::rounded_product(score, scale_) - offset;
    }));
    return factor;
  }

  /// Whether a row of the warp has a score that is too large for its offset, or nearly so.
  template <bool Fp8 = false, int N>
  FMHA_DEVICE bool is_outgrown_by(const float (&scores)[N]) const {
    const RowPair largest = own_maxima(scores);
    const auto excess = [&](int row) { return fmaf(largest.of[row], scale_, -offset_.of[row]); };
    return ptx::any_lane(fmaxf(excess(0), excess(1)) > (Fp8 ? fp8_range_log2 : range_log2 - 1));
  }

  /// Raises the offset to suit the tile's maximum. Returns the factor by which the output so far
  /// must be scaled.
  ///
  /// In FP8 the maximum gets a weight of 256, so that few small weights vanish. If the row's total
  /// so far is larger than the maximum, the total gets 256 instead, which leaves room for later
  /// tiles; but the maximum gets 8 at least. So only weights under 2^-18 of the total vanish.
  template <bool Fp8 = false, int N>
  FMHA_DEVICE RowPair raise(const float (&scores)[N]) {
    const RowPair largest = own_maxima(scores);
    const RowPair total = Fp8 ? totals() : RowPair{};
    RowPair factor;
    largest_sum_ = 1 << range_log2;
    FMHA_UNROLL
    for (int row = 0; row < 2; ++row) {
      float raised = ptx::rounded_product(largest.of[row], scale_);
      if constexpr (headroom_log2 > 0) raised += headroom_log2;
      // Beyond 2^20 the difference would be rounded, perhaps to a gain that saturates.
      if (Fp8 && fabsf(raised) < 0x1p20F) {
        const float whole = offset_.of[row] + ptx::log2(total.of[row]);
        raised = fminf(fmaxf(raised, whole) - 8.0F, raised - 3.0F);
      }
      raised = fmaxf(raised, offset_.of[row]);
      raised = fmaxf(raised, ptx::shuffle_xor(raised, 1));
      raised = fmaxf(raised, ptx::shuffle_xor(raised, 2));
      factor.of[row] = ptx::exp2(offset_.of[row] - raised);
      sum_.of[row] *= factor.of[row];
      offset_.of[row] = raised;
      if (is_coarse(raised)) largest_sum_ = -1.0F;
    }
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
      factors.own.of[row] = ptx::exp2(offset_.of[row] - raised);
      factors.other.of[row] = ptx::exp2(offsets.of[row] - raised);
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
  /// Weights up to 2^15 fit fp16.
  static constexpr int range_log2 = 15;

  /// bf16 has the range to spare for an offset above the maximum, which is outgrown less often.
  static constexpr int headroom_log2 = BF16 ? 16 : 0;

  static constexpr float largest_fp8 = 448.0F;
  static constexpr float fp8_range_log2 = 8.8F;

  /// An offset is a rounded product. try_update()'s FMA subtracts it from the exact one, which
  /// leaves the rounding error in the exponent: hundreds, for a score of 10^10. update() rounds
  /// both products alike, at the cost of one more instruction for each score.
  FMHA_DEVICE static bool is_coarse(float offset) {
    return fabsf(offset) > 4096.0F && offset != no_offset;
  }

  /// Over this thread's columns.
  template <int N>
  FMHA_DEVICE static RowPair own_maxima(const float (&scores)[N]) {
    float chains[4] = {scores[0], scores[1], scores[2], scores[3]};
    FMHA_UNROLL
    for (int i = 4; i < N; ++i) chains[i % 4] = fmaxf(chains[i % 4], scores[i]);
    return {{fmaxf(chains[0], chains[1]), fmaxf(chains[2], chains[3])}};
  }

  /// Returns this thread's share of each row's sum.
  template <int N, typename Exponent>
  FMHA_DEVICE RowPair exponentiate(const float (&scores)[N], u32 (&weights)[N / 8][4],
                                   Exponent exponent) const {
    RowPair sums;
    FMHA_UNROLL
    for (int i = 0; i < N; i += 2) {
      const int row = row_of(i);
      const float low = ptx::exp2(exponent(scores[i], offset_.of[row]));
      const float high = ptx::exp2(exponent(scores[i + 1], offset_.of[row]));
      weights[i / 8][i / 2 % 4] = ptx::pack(low, high);
      sums.of[row] = i < 4 ? low + high : sums.of[row] + (low + high);
    }
    return sums;
  }

  /// The same in FP8. A register has a row's weights from two neighbouring blocks of 8 columns.
  template <int N, int Steps, typename Exponent>
  requires(are_fp8_weights<N, Steps>) FMHA_DEVICE RowPair
      exponentiate(const float (&scores)[N], u32 (&weights)[Steps][4], Exponent exponent)
  const {
    RowPair sums;
    FMHA_UNROLL
    for (int word = 0; word < N / 4; ++word) {
      const int row = word % 2;
      float four[4];
      FMHA_UNROLL
      for (int i = 0; i < 4; ++i) {
        const float score = scores[word / 2 * 8 + i / 2 * 4 + 2 * row + i % 2];
        four[i] = ptx::exp2(exponent(score, offset_.of[row]));
      }
      weights[word / 4][word % 4] = ptx::pack_fp8(four);
      const float sum = (four[0] + four[1]) + (four[2] + four[3]);
      sums.of[row] = word < 2 ? sum : sums.of[row] + sum;
    }
    return sums;
  }

  FMHA_DEVICE void add(RowPair sums) {
    sum_.of[0] += sums.of[0];
    sum_.of[1] += sums.of[1];
  }

  float scale_;
  RowPair offset_{{no_offset, no_offset}};
  RowPair sum_{{0.0F, 0.0F}};
  float largest_sum_ = -1.0F;  ///< For try_update(), which must fail while an offset is coarse.
};
