// The two matrix products of attention, for one warpgroup's 64 rows. Both only start the work.
#pragma once

#include "common/softmax.cuh"
#include "hopper/multiply.cuh"
#include "hopper/stages.cuh"

namespace hopper {

using Scores = float[tile_n / 2];
using Weights = u32[tile_n / (fp8_weights ? 32 : 16)][4];
using Output = float[plan().slice_features() / 2];

/// A warpgroup's rows of Q, in shared memory or in registers. Hands the slot back as soon as it
/// can.
class Queries {
 public:
  FMHA_DEVICE Queries(Slot slot, int warp, int lane) : slot_(slot), rows_(slot.data, warp, lane) {}

  FMHA_DEVICE void start_scores(Scores& scores, Slot k) { rows_.start_product(scores, k.data); }

  FMHA_DEVICE void after_first_scores(int lane) const {
    if constexpr (q_in_registers) QRing::release(slot_, lane);
  }
  FMHA_DEVICE void after_last_scores(int lane) const {
    if constexpr (!q_in_registers) QRing::release(slot_, lane);
  }

 private:
  Slot slot_;
  OwnRows<q_words, warpgroup_rows, q_in_registers, fp8_q> rows_;
};

template <int Steps>
FMHA_DEVICE void start_output(Output& output, u32 (&weights)[Steps][4], Slot v) {
  if constexpr (are_fp8_weights<tile_n / 2, Steps>) {
    start_weighted_fp8_sum(output, weights, v.data);
  } else {
    start_weighted_sum(output, weights, v.data);
  }
}

}  // namespace hopper
