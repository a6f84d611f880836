// One warp's attention with mma.sync: Q·K, softmax and the product with V.
#pragma once

#include "common/fragments.cuh"
#include "common/scores.cuh"

/// Sixteen query rows so far. The output is not normalised, and laid out as softmax.cuh describes
/// but for its columns.
struct RowStrip {
  static constexpr int rows = 16;

  /// The feature in element `i` of the output, which is even, and in the next the one after it.
  FMHA_DEVICE static constexpr int feature_of(int i, int lane) {
    return fp8_kv ? 16 * (i / 8) + 4 * (lane % 4) + 2 * (i / 4 % 2) : 8 * (i / 4) + 2 * (lane % 4);
  }

  Softmax softmax{0.0F};
  float output[round_up(head_dim_v, 16) / 2] = {};
};

/// Takes `Keys` keys of each tile for `Strips` strips of rows. The strips share each fragment of K
/// and V, and one strip alone keeps shared memory busier than the tensor cores.
template <int Strips, int Keys, bool QInRegisters>
class WarpAttention {
 public:
  /// `queries` is the warp's first row in shared memory. If `QInRegisters`, it is read here.
  /// `head` is any of the rows' heads.
  FMHA_DEVICE WarpAttention(u32 queries, const Rules& rules, const Sequence& sequence, int head,
                            int lane)
      : lane_(lane),
        cap_ratio_(rules.cap_ratio),
        descale_(sequence.score_descale(head)),
        queries_(queries, lane) {
    FMHA_UNROLL
    for (int strip = 0; strip < Strips; ++strip) {
      strips_[strip].softmax = Softmax(sequence.scale_log2(head));
      if constexpr (QInRegisters) {
        FMHA_UNROLL
        for (int step = 0; step < feature_steps; ++step) load_queries(strip, step);
      }
    }
  }

  /// Works through the pipeline, from key `slice` of each tile on. `keys_seen(row)` gives the keys
  /// of the pipeline's run that a row of this warp sees. Neither end falls from one row to the
  /// next. `slope_of(row, key)` gives its Slope, counted from a key of the run.
  template <typename Pipeline, typename KeysSeen, typename SlopeOf>
  FMHA_DEVICE void attend(Pipeline& pipeline, int slice, KeysSeen keys_seen, SlopeOf slope_of) {
    const KeyRange top = keys_seen(0);
    const KeyRange bottom = keys_seen(Strips * RowStrip::rows - 1);
    FMHA_KEEP_LOOP
    for (int key = slice; key < bottom.end; key += Pipeline::tile_keys) {
      if (windowed && key + Keys <= top.first) {
        pipeline.take_keys();
        pipeline.take_values();
        continue;
      }
      Scores scores = {};
      multiply_keys(scores, pipeline.take_keys() + slice * padded_row_bytes(k_words));
      if constexpr (descales_scores) {
        FMHA_UNROLL
        for (auto& strip : scores) scale_rows(strip, {{descale_, descale_}});
      }
      if constexpr (softcapped) {
        FMHA_UNROLL
        for (auto& strip : scores) cap_scores(strip, cap_ratio_);
      }
      if constexpr (has_alibi) {
        FMHA_UNROLL
        for (int strip = 0; strip < Strips; ++strip) {
          const int row = RowStrip::rows * strip + lane_ / 4;
          slope_scores(scores[strip], {slope_of(row, key), slope_of(row + 8, key)}, lane_);
        }
      }
      if (key + Keys > top.end || (windowed && key < bottom.first)) mask(scores, key, keys_seen);
      Weights weights;
      weigh(scores, weights, key == slice);
      multiply_values(weights, pipeline.take_values() + slice * padded_row_bytes(v_words));
    }
    pipeline.serve_other_warps();
    if constexpr (fp8_kv) pair_up_features();
  }

  [[nodiscard]] FMHA_DEVICE const RowStrip& strip(int index) const { return strips_[index]; }

 private:
  static constexpr int feature_steps = round_up(head_dim, 16) / 16;
  static constexpr int output_steps = round_up(head_dim_v, 16) / 16;
  static constexpr int key_steps = Keys / 16;
  static_assert(Keys % 16 == 0, "mma takes keys in steps of 16");

  using Scores = float[Strips][Keys / 2];
  using Weights = u32[Strips][key_steps][4];

  FMHA_DEVICE void load_queries(int strip, int step) {
    queries_.load(fragments_[strip][step], RowStrip::rows * strip, step);
  }

  /// Adds A · B to 16 columns of a strip's accumulators, or to 8.
  FMHA_DEVICE static void multiply(float* sums, const u32 (&a)[4], const u32 (&b)[4],
                                   int columns = 16) {
    ptx::mma(sums, a, b[0], b[1]);
    if (columns > 8) ptx::mma(sums + 4, a, b[2], b[3]);
  }

  FMHA_DEVICE void multiply_keys(Scores& scores, u32 tile) {
    KeyFragments<key_steps> fragments(tile, lane_);
    FMHA_UNROLL
    for (int step = 0; step < feature_steps; ++step) {
      if constexpr (!QInRegisters) {
        FMHA_UNROLL
        for (int strip = 0; strip < Strips; ++strip) load_queries(strip, step);
      }
      FMHA_UNROLL
      for (int column = 0; column < key_steps; ++column) {
        u32 keys[4];
        fragments.load(keys, column, step);
        FMHA_UNROLL
        for (int strip = 0; strip < Strips; ++strip) {
          multiply(&scores[strip][8 * column], fragments_[strip][step], keys);
        }
      }
    }
  }

  template <typename KeysSeen>
  FMHA_DEVICE void mask(Scores& scores, int first_key, KeysSeen keys_seen) const {
    FMHA_UNROLL
    for (int strip = 0; strip < Strips; ++strip) {
      const int row = RowStrip::rows * strip + lane_ / 4;
      const KeyRange seen[2] = {keys_seen(row).counted_from(first_key),
                                keys_seen(row + 8).counted_from(first_key)};
      mask_outside(scores[strip], seen, lane_);
    }
  }

  FMHA_DEVICE void weigh(const Scores& scores, Weights& weights, bool first_tile) {
    FMHA_UNROLL
    for (int strip = 0; strip < Strips; ++strip) {
      auto& [softmax, output] = strips_[strip];
      if (first_tile || !softmax.try_update(scores[strip], weights[strip])) {
        scale_rows(output, softmax.update(scores[strip], weights[strip]));
      }
    }
  }

  FMHA_DEVICE void multiply_values(const Weights& weights, u32 tile) {
    ValueFragments fragments(tile, lane_);
    FMHA_UNROLL
    for (int step = 0; step < key_steps; ++step) {
      FMHA_UNROLL
      for (int column = 0; column < output_steps; ++column) {
        u32 values[4];
        fragments.load(values, step, column);
        FMHA_UNROLL
        for (int strip = 0; strip < Strips; ++strip) {
          multiply(&strips_[strip].output[8 * column], weights[strip][step], values,
                   head_dim_v - 16 * column);
        }
      }
    }
  }

  /// With FP8 values a lane has features 0, 2 of its four in one product, and 1, 3 in the next.
  FMHA_DEVICE void pair_up_features() {
    FMHA_UNROLL
    for (RowStrip& strip : strips_) {
      FMHA_UNROLL
      for (int i = 0; i < 4 * output_steps; i += 2) {
        float* const even = &strip.output[2 * i - i % 4];
        const float third = even[1];
        even[1] = even[4];
        even[4] = third;
      }
    }
  }

  int lane_;
  float cap_ratio_;
  float descale_;
  QueryFragments queries_;
  u32 fragments_[Strips][feature_steps][4];  ///< Of Q.
  RowStrip strips_[Strips];
};
