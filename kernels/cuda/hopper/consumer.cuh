// A consumer: one warpgroup that computes 64 rows of each tile.
#pragma once

#include "hopper/edges.cuh"
#include "hopper/epilogue.cuh"
#include "hopper/gamble.cuh"
#include "hopper/merge.cuh"
#include "hopper/products.cuh"
#include "hopper/schedule.cuh"

namespace hopper {

/// The consumers take turns at the tensor cores, so that one's softmax runs under another's matrix
/// products. Left alone they fall into step, and both units idle half of the time.
class Turns {
 public:
  FMHA_DEVICE explicit Turns(int consumer) : consumer_(consumer) {
    if (consumer == consumers - 1) pass();
  }
  FMHA_DEVICE void wait() const {
    if constexpr (consumers > 1) ptx::named_barrier_sync(1 + consumer_, 2 * warpgroup_threads);
  }
  FMHA_DEVICE void pass() const {
    const int next = consumer_ + 1 == consumers ? 0 : consumer_ + 1;
    if constexpr (consumers > 1) ptx::named_barrier_arrive(1 + next, 2 * warpgroup_threads);
  }

 private:
  int consumer_;
};

class Consumer {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE Consumer(const Params& params, int warp, int lane)
      : params_(params), warp_(warp), lane_(lane), turns_(warp / 4) {}

  FMHA_DEVICE void run() {
    for (int round = 0; job_in_round(params_, round).index < params_.jobs; ++round) {
      attend(job_in_round(params_, round), round);
    }
    ptx::tma_store_wait();
  }

 private:
  FMHA_DEVICE void attend(const Job& job, int round) {
    const Tile tile = tile_of(params_, job);
    const int position = tile.position + warp_ * warp_positions;
    const auto [first, end] = tile.key_tiles_of(warp_ / 4);
    Softmax softmax(params_.rules.scale_log2);
    Weights weights;
    Output output = {};
    pin(output);
    Queries queries(q_ring(warp_ / 4, round).take(), warp_ % 4, lane_);

    skip_first_steps(first);
    first_step(queries, softmax, weights, {tile.sequence, position, tile.key_at(first)});
    if (first > 0) skip_slot();
    if (paged && windowed && first == 0) clear_values_before_window(tile);
    for (int key_tile = first + 1; key_tile < end;) {
      // Settling is rare, so it stays outside the inner loop: to jump over it would cost 1%. With &
      // in place of &&, that loop ends in a single branch.
      Scores scores;
      do {
        step(queries, softmax, scores, weights, output,
             {tile.sequence, position, tile.key_at(key_tile)});
      } while ((++key_tile < end) & gamble_.is_taken() & !gamble_.is_raised());
      if (!gamble_.is_taken() || gamble_.is_raised()) {
        gamble_.settle(softmax, scores, weights, output);
      }
    }
    queries.after_last_scores(lane_);
    const int keys_left = tile.sequence.keys_in_use().end - tile.key_at(end - 1);
    last_step(weights, output, keys_left, tile.key_tiles - end);
    if (job.is_split) {
      if (position >= params_.rules.seqlen_q) return;
      const Merge merge(params_.last_wave, job, warp_, lane_);
      if (!merge.publish(softmax, output)) return;
      merge.collect(softmax, output);
    }
    const RowPair factor =
        tile.sequence.finish_rows<packed_heads>(softmax, tile.head, position, lane_);
    store_output(params_, output, factor, {0, tile.head, position, tile.sequence.batch()}, warp_,
                 lane_);
  }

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
    adjust(scores, patch, params_.rules, lane_);
    softmax.raise(scores);
    if (!softmax.try_update(scores, weights)) softmax.update(scores, weights);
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
    adjust(scores, patch, params_.rules, lane_);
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
    if ((ragged_q || ragged_k || paged) && keys_left < tile_n) {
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

  const Params& params_;
  int warp_;
  int lane_;
  Turns turns_;
  KvRing ring_ = kv_ring();
  Gamble gamble_;
};

}  // namespace hopper
