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
  /// May run under the previous tile's product with V.
  FMHA_DEVICE void prepare(Softmax& softmax, const Scores& scores) {
    factor_ = {{1.0F, 1.0F}};
    raises_ = 0;
    if (wary_tiles_ <= 0) return;
    --wary_tiles_;
    if (!softmax.is_outgrown_by(scores)) return;
    factor_ = softmax.raise(scores);
    raises_ = 1;
  }

  FMHA_DEVICE void play(Softmax& softmax, const Scores& scores, Weights& weights) {
    taken_ = softmax.try_update(scores, weights);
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
    wary_tiles_ = lesser(wary_tiles_ + wary_tiles_per_raise, most_wary_tiles);
  }

 private:
  static constexpr int wary_tiles_per_raise = 32;
  static constexpr int most_wary_tiles = 128;

  int wary_tiles_ = 0;
  RowPair factor_{};  ///< What the output has yet to be scaled by.
  int raises_ = 0;    ///< By prepare(). A bool would be unpacked from a byte in each step.
  bool taken_ = true;
};

}  // namespace hopper
