// One warpgroup's pass over the tiles of keys, for 64 rows.
#pragma once

#include "hopper/edges.cuh"
#include "hopper/gamble.cuh"
#include "hopper/subtotal.cuh"
#include "hopper/turns.cuh"

namespace hopper {

class Mainloop {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE Mainloop(const Rules& rules, int warp, int lane)
      : rules_(rules), warp_(warp), lane_(lane), turns_(warp / 4) {}

  /// For the block's tile of this `round`. `softmax` and `output` start out empty.
  FMHA_DEVICE void attend(const Tile& tile, int round, Softmax& softmax, Output& output) {
    const Strip strip = tile.strip(warp_);
    const auto [first, end] = tile.key_tiles_of(warp_ / 4);
    Weights weights;
    pin(output);
    Queries queries(q_ring(warp_ / 4, round).take(), warp_ % 4, lane_);

    skip_first_steps(first);
    first_step(queries, softmax, weights, {strip, tile.key_at(first)});
    if (first > 0) skip_slot();
    if (clears_values && paged && windowed && first == 0) clear_values_before_window(tile);
    Subtotal subtotal(warp_, lane_, first);
    for (int key_tile = first + 1; key_tile < end;) {
      // Settling is rare, so it stays outside the inner loop: to jump over it would cost 1%. With &
      // in place of &&, that loop ends in a single branch.
      Scores scores;
      const int stop = fp8_weights ? lesser(end, subtotal.due()) : end;
      do {
        step(queries, softmax, scores, weights, output, {strip, tile.key_at(key_tile)});
      } while ((++key_tile < stop) & gamble_.is_taken() & !gamble_.is_raised());
      if (!gamble_.is_taken() || gamble_.is_raised()) {
        gamble_.settle(softmax, scores, weights, output);
      }
      if (fp8_weights && key_tile == subtotal.due() && key_tile < end) {
        subtotal.take(output, softmax.offsets());
      }
    }
    queries.after_last_scores(lane_);
    const int keys_left = tile.sequence.keys_in_use().end - tile.key_at(end - 1);
    last_step(weights, output, keys_left, tile.key_tiles - end);
    if constexpr (fp8_weights) subtotal.add_to(output, softmax.offsets());
  }

  /// In place of attend(), for a warpgroup that has none of the tile's rows.
  FMHA_DEVICE void sit_out(int key_tiles, int round) {
    const Slot q = q_ring(warp_ / 4, round).take();
    ptx::sync_warp();
    QRing::release(q, lane_);
    skip_first_steps(key_tiles);
    skip_slot();
    turns_.wait();
    turns_.pass();
  }

  /// Keeps earlier tiles' scores from deciding how the next is rounded.
  FMHA_DEVICE void forget_scores() { gamble_ = {}; }

  /// For a job that goes round this loop, and takes the tiles itself.
  FMHA_DEVICE KvRing& ring() { return ring_; }

 private:
  /// Otherwise the producer or the relay makes zeros of the values that no query sees.
  static constexpr bool clears_values = !gathers && !fp8_weights;

  /// Lets pass the tiles of keys that lie before the window of every row.
  FMHA_DEVICE void skip_first_steps(int count) {
    FMHA_KEEP_LOOP
    for (int skipped = 0; skipped < count; ++skipped) {
      skip_slot();
      if (skipped > 0) skip_slot();
      turns_.wait();
      turns_.pass();
    }
  }

  /// Q·K and softmax of the first tile of keys.
  FMHA_DEVICE void first_step(Queries& queries, Softmax& softmax, Weights& weights, Patch patch) {
    Scores scores;
    const Slot k = ring_.take();
    turns_.wait();
    queries.start_scores(scores, k);
    turns_.pass();
    finish<0>(scores, k);
    queries.after_first_scores(lane_);
    adjust(scores, patch, rules_, lane_);
    softmax.raise<fp8_weights>(scores);
    if (!softmax.try_update(scores, weights, true)) softmax.update(scores, weights);
    gamble_.start_job();
  }

  /// Copies from pages start at a whole box, which may be before the first key in use.
  FMHA_DEVICE void clear_values_before_window(const Tile& tile) const {
    const int unseen = tile.sequence.keys_in_use().first - tile.first_key;
    if (unseen <= 0) return;
    KvRing ahead = ring_;
    if (tile.key_tiles > 1) ahead.take();  // The second tile of K comes before the first of V.
    clear_values(ahead.take(), {0, unseen}, warp_, lane_);
  }

  /// Q·K and softmax of one tile of keys, and the product with V of the tile before it.
  FMHA_DEVICE void step(Queries& queries, Softmax& softmax, Scores& scores, Weights& weights,
                        Output& output, Patch patch) {
    const Slot k = ring_.take();
    pin(weights);
    pin(output);
    turns_.wait();
    queries.start_scores(scores, k);
    const Slot v = ring_.take();
    start_output(output, weights, v);
    turns_.pass();
    finish<1>(scores, k);
    adjust(scores, patch, rules_, lane_);
    gamble_.prepare(softmax, scores);

    finish<0>(output, v);
    gamble_.play(softmax, scores, weights);
  }

  /// The last product with V, whose sequence uses `keys_left` keys from this tile on. `unused` more
  /// tiles follow it, for other rows.
  FMHA_DEVICE void last_step(Weights& weights, Output& output, int keys_left, int unused) {
    if (unused > 0) skip_slot();
    const Slot v = ring_.take();
    // Otherwise the tensor map ends with the last key in use, and TMA has brought zeros.
    if (clears_values && (ragged_q || ragged_k || paged) && keys_left < tile_n) {
      clear_values(v, {greater(keys_left, 0), tile_n}, warp_, lane_);
    }
    pin(weights);
    pin(output);
    turns_.wait();
    start_output(output, weights, v);
    turns_.pass();
    finish<0>(output, v);
    FMHA_KEEP_LOOP
    for (; unused > 0; --unused) {
      turns_.wait();
      turns_.pass();
      if (unused > 1) skip_slot();
      skip_slot();
    }
  }

  /// Waits for a product, with `Later` others still running, and hands back the slot that it read.
  template <int Later, int N>
  FMHA_DEVICE void finish(float (&result)[N], Slot slot) const {
    ptx::wgmma_wait<Later>();
    pin(result);
    KvRing::release(slot, lane_);
  }

  FMHA_DEVICE void skip_slot() {
    const Slot slot = ring_.take();
    ptx::sync_warp();
    KvRing::release(slot, lane_);
  }

  const Rules& rules_;
  int warp_;
  int lane_;
  /// With FP8 weights the softmax takes longer than the products, so turns would only delay it.
  Turns<fp8_weights ? 1 : consumers> turns_;
  KvRing ring_ = kv_ring();
  Gamble gamble_;
};

}  // namespace hopper
