// Brings a run of keys and their values through shared memory with cp.async.
#pragma once

#include "common/operands.cuh"
#include "common/tile.cuh"
#include "ptx/ampere.cuh"
#include "ptx/warp.cuh"

/// Keys `first` to `first + count - 1` of one KV head. A count of 0 or less is an empty run.
struct KeyRun {
  int batch;
  int head;
  int first;
  int count;
};

/// A ring of `Stages` tiles, filled in the order K0, V0, K1, V1, … with zeros after the run's end.
/// Every thread of the block copies, and must take every tile. Taking one gives up the one before.
template <int TileKeys, int Stages, int Threads>
class KvPipeline {
 public:
  static constexpr int tile_keys = TileKeys;

  /// Starts the first copies.
  FMHA_DEVICE KvPipeline(const Operands& operands, KeyRun run, u32 ring)
      : ring_(ring),
        left_(run.count),
        keys_(operands.k, run.batch, run.head, run.first, ptx::thread_index()),
        values_(operands.v, run.batch, run.head, run.first, ptx::thread_index()) {
    FMHA_UNROLL
    for (int stage = 0; stage < Stages - 1; ++stage) {
      fetch(stage, ring + stage * stage_bytes);
    }
  }

  /// Waits for the groups of copies that the block committed before the pipeline was made.
  FMHA_DEVICE void wait_for_earlier_copies() const { wait<Stages - 1>(); }

  FMHA_DEVICE u32 take_keys() { return take(0); }
  FMHA_DEVICE u32 take_values() {
    const u32 tile = take(1);
    left_ -= TileKeys;
    return tile;
  }

  /// For a warp that needs no more keys itself.
  FMHA_DEVICE void serve_other_warps() {
    FMHA_KEEP_LOOP
    while (left_ > 0) {
      take_keys();
      take_values();
    }
  }

 private:
  static constexpr u32 stage_bytes = TileKeys * row_bytes;
  static_assert(Stages >= 2, "one tile is read while another arrives");
  static_assert(TileKeys * row_chunks % Threads == 0,
                "every thread copies the same number of chunks");

  using Source = ChunkWalk<Threads>;

  /// Warps come here from different loops, which the block's own barrier does not allow.
  template <int Pending>
  FMHA_DEVICE static void wait() {
    ptx::wait_for_copies<Pending>();
    ptx::named_barrier_sync(1, Threads);
  }

  // `place` counts tiles in the ring's order, from the current tile of K.

  FMHA_DEVICE u32 take(int place) {
    wait<Stages - 2>();
    fetch(place + Stages - 1, ring_ + taken_);
    taken_ = taken_ == (Stages - 1) * stage_bytes ? 0 : taken_ + stage_bytes;
    return ring_ + taken_;
  }

  FMHA_DEVICE void fetch(int place, u32 tile) {
    Source& from = place % 2 == 0 ? keys_ : values_;
    const int rows = left_ - place / 2 * TileKeys;
    if (rows >= TileKeys) {
      copy<true>(from, tile, rows);
    } else if (rows > 0) {
      copy<false>(from, tile, rows);
    }
    ptx::commit_copies();
  }

  template <bool Whole>
  FMHA_DEVICE static void copy(Source& from, u32 tile, int rows) {
    for_each_chunk<TileKeys, Threads>(tile, ptx::thread_index(), [&](int row, u32 to) {
      ptx::copy_async(to, from.next(), Whole || row < rows);
    });
  }

  u32 ring_;
  u32 taken_ = (Stages - 1) * stage_bytes;  ///< The offset of the last tile taken.
  int left_;                                ///< Keys from the current tile on.
  Source keys_;
  Source values_;
};
