// The pass over the keys for a wide head, whose 64 rows of output fill two warpgroups' registers.
//
// The leader scores each tile and sends the weights to the follower. Each then multiplies them by
// its own slice of V: the follower by the first, the leader by the second. A tile takes two slots,
// each given up as soon as it can be, since shared memory may hold only two tiles.
//
// The slots are K and V, or if V lies in K, what follows the first slice and then that slice.
#pragma once

#include "hopper/edges.cuh"
#include "wide/mailbox.cuh"

namespace serving {

class WideMainloop {
 public:
  /// `strip` counts the warps of a warpgroup.
  FMHA_DEVICE WideMainloop(const Rules& rules, int strip, int lane)
      : rules_(rules), strip_(strip), lane_(lane), mailbox_(strip, lane) {}

  /// For the block's tile of this `round`. `softmax` and `output` start out empty.
  FMHA_DEVICE void lead(const Tile& tile, int round, Softmax& softmax, Output& output) {
    const Strip strip = tile.strip(strip_);
    const Slot q = q_ring(0, round).take();
    OwnRows<head_dim, warpgroup_rows> queries(q.data, strip_, lane_);
    FMHA_KEEP_LOOP
    for (int key_tile = 0; key_tile < tile.key_tiles; ++key_tile) {
      Scores scores;
      const Slot first = ring_.take();
      Slot scored = first;
      if constexpr (shares_tiles) {
        queries.start_part<slice, head_dim, false>(scores, first.data);
        scored = ring_.take();
        queries.start_part<0, slice, true>(scores, scored.data);
      } else {
        queries.start_product(scores, first.data);
      }
      ptx::wgmma_wait<0>();
      pin(scores);
      KvRing::release(scored, lane_);
      if (key_tile + 1 == tile.key_tiles) QRing::release(q, lane_);
      adjust(scores, {strip, tile.key_at(key_tile)}, rules_, lane_);

      Weights weights;
      RowPair factor{{1.0F, 1.0F}};
      if (key_tile == 0 || !softmax.try_update(scores, weights)) {
        factor = softmax.update(scores, weights);
        scale_rows(output, factor);
      }
      mailbox_.send(factor, &weights);
      add_values<shares_tiles ? 0 : slice>(output, weights, shares_tiles ? first : ring_.take());
    }
  }

  FMHA_DEVICE void follow(int key_tiles, Output& output) {
    FMHA_KEEP_LOOP
    for (int key_tile = 0; key_tile < key_tiles; ++key_tile) {
      const Slot first = ring_.take();
      ptx::sync_warp();
      KvRing::release(first, lane_);
      const Slot v = ring_.take();
      Weights weights;
      const RowPair factor = mailbox_.receive(&weights);
      if (ptx::any_lane(factor.of[0] != 1.0F || factor.of[1] != 1.0F)) scale_rows(output, factor);
      add_values<0>(output, weights, v);
    }
  }

  FMHA_DEVICE Mailbox& mailbox() { return mailbox_; }

 private:
  static constexpr int slice = plan().slice_features();
  static_assert(!q_in_registers && consumers == 1 && !fp8_kv, "the output leaves no registers");
  static_assert(slice % panel_features == 0, "a slice is whole panels");

  /// From the slot's feature `First` on.
  template <int First>
  FMHA_DEVICE void add_values(Output& output, Weights& weights, Slot v) const {
    pin(weights);
    pin(output);
    start_weighted_sum(output, weights, v.data + panels_for(First) * tile_n * panel_row_bytes);
    ptx::wgmma_wait<0>();
    pin(output);
    KvRing::release(v, lane_);
  }

  const Rules& rules_;
  int strip_;
  int lane_;
  Mailbox mailbox_;
  KvRing ring_ = kv_ring();
};

}  // namespace serving
