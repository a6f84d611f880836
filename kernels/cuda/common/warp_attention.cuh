// One warp's attention with mma.sync: Q·K, softmax and the product with V.
#pragma once

#include "common/scores.cuh"
#include "common/tile.cuh"
#include "ptx/ampere.cuh"

/// Sixteen query rows so far. The output is laid out as softmax.cuh describes, and not normalised.
struct RowStrip {
  static constexpr int rows = 16;

  Softmax softmax{0.0F};
  float output[round_up(head_dim_v, 16) / 2] = {};
};

/// Takes `Keys` keys of each tile for `Strips` strips of rows. The strips share each fragment of K
/// and V, and one strip alone keeps shared memory busier than the tensor cores.
template <int Strips, int Keys, bool QInRegisters>
class WarpAttention {
 public:
  /// `queries` is the warp's first row in shared memory. If `QInRegisters`, it is read here.
  FMHA_DEVICE WarpAttention(u32 queries, const Rules& rules, int lane)
      : lane_(lane), cap_ratio_(rules.cap_ratio), queries_(queries, lane % 16, lane / 16) {
    FMHA_UNROLL
    for (int strip = 0; strip < Strips; ++strip) {
      strips_[strip].softmax = Softmax(rules.scale_log2);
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
      multiply_keys(scores, pipeline.take_keys() + slice * padded_row_bytes(head_dim));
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
      multiply_values(weights, pipeline.take_values() + slice * padded_row_bytes(head_dim_v));
    }
    pipeline.serve_other_warps();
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
    ptx::load_matrices(fragments_[strip][step], queries_.ahead(RowStrip::rows * strip, 2 * step));
  }

  /// Adds A · B to 16 columns of a strip's accumulators.
  FMHA_DEVICE static void multiply(float* sums, const u32 (&a)[4], const u32 (&b)[4]) {
    ptx::mma(sums, a, b[0], b[1]);
    ptx::mma(sums + 4, a, b[2], b[3]);
  }

  FMHA_DEVICE void multiply_keys(Scores& scores, u32 tile) {
    const TileCursor<head_dim> cursor(tile, lane_ % 8 + lane_ / 16 * 8, lane_ / 8 % 2);
    FMHA_UNROLL
    for (int step = 0; step < feature_steps; ++step) {
      if constexpr (!QInRegisters) {
        FMHA_UNROLL
        for (int strip = 0; strip < Strips; ++strip) load_queries(strip, step);
      }
      FMHA_UNROLL
      for (int column = 0; column < key_steps; ++column) {
        u32 keys[4];
        ptx::load_matrices(keys, cursor.ahead(16 * column, 2 * step));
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
    const TileCursor<head_dim_v> cursor(tile, lane_ % 16, lane_ / 16);
    FMHA_UNROLL
    for (int step = 0; step < key_steps; ++step) {
      FMHA_UNROLL
      for (int column = 0; column < output_steps; ++column) {
        u32 values[4];
        ptx::load_transposed(values, cursor.ahead(16 * step, 2 * column));
        FMHA_UNROLL
        for (int strip = 0; strip < Strips; ++strip) {
          multiply(&strips_[strip].output[8 * column], weights[strip][step], values);
        }
      }
    }
  }

  int lane_;
  float cap_ratio_;
  TileCursor<head_dim> queries_;
  u32 fragments_[Strips][feature_steps][4];  ///< Of Q.
  RowStrip strips_[Strips];
};
