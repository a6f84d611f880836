// When a warp tries the softmax's offset blindly, and when it looks at the scores first.
#pragma once

#include "common/softmax.cuh"
#include "hopper/products.cuh"

namespace hopper {

/// A tile that outgrows the offset unforeseen is exponentiated twice, while the other warps wait.
/// So each time a warp has to raise its offset, it checks the maxima of its next tiles beforehand.
/// That carries over into its next job, whose scores are likely to be as widely spread.
class Gamble {
 public:
  /// After a job's first tile. Its total lets an offset for FP8 weights leave room above them.
  FMHA_DEVICE void start_job() { is_second_ = 1; }

  /// May run under the previous tile's product with V.
  FMHA_DEVICE void prepare(Softmax& softmax, const Scores& scores) {
    factor_ = {{1.0F, 1.0F}};
    raises_ = 0;
    is_checked_ = wary_tiles_ > 0 || is_second();
    if (wary_tiles_ <= 0 && !is_second()) return;
    if (!is_second()) --wary_tiles_;
    if (!softmax.is_outgrown_by<fp8_weights>(scores) && !is_second()) return;
    factor_ = softmax.raise<fp8_weights>(scores);
    raises_ = 1;
  }

  FMHA_DEVICE void play(Softmax& softmax, const Scores& scores, Weights& weights) {
    taken_ = softmax.try_update(scores, weights, is_checked_ != 0);
  }

  FMHA_DEVICE bool is_taken() const { return taken_; }
  FMHA_DEVICE bool is_raised() const { return raises_ != 0; }

  /// Must come before the next product with V, if the tile is not taken or the offset is raised.
  FMHA_DEVICE void settle(Softmax& softmax, const Scores& scores, Weights& weights,
                          Output& output) {
    if (!taken_) {
      const RowPair further = softmax.update(scores, weights);
      factor_ = {{factor_.of[0] * further.of[0], factor_.of[1] * further.of[1]}};
    }
    scale_rows(output, factor_);
    if (!is_second()) wary_tiles_ = lesser(wary_tiles_ + wary_tiles_per_raise, most_wary_tiles);
    is_second_ = 0;
  }

 private:
  static constexpr int wary_tiles_per_raise = 32;
  static constexpr int most_wary_tiles = 128;

  FMHA_DEVICE bool is_second() const { return fp8_weights && is_second_ != 0; }

  int wary_tiles_ = 0;
  int is_second_ = 0;
  int is_checked_ = 0;
  RowPair factor_{};  ///< What the output has yet to be scaled by.
  int raises_ = 0;    ///< By prepare(). A bool would be unpacked from a byte in each step.
  bool taken_ = true;
};

}  // namespace hopper
