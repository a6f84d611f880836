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
        keys_(source(operands.k, run)),
        values_(source(operands.v, run)) {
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
  static constexpr int rows_at_once = Threads / row_chunks;
  static_assert(Stages >= 2, "one tile is read while another arrives");
  static_assert(TileKeys % rows_at_once == 0, "every thread copies the same number of chunks");

  /// This thread's next chunk of K or of V, and the distance to the one after it.
  struct Source {
    const char* next;
    i64 step;
  };

  FMHA_DEVICE static Source source(const Strided& tensor, KeyRun run) {
    const u32 thread = ptx::thread_index();
    return {tensor.row(run.batch, run.head, run.first + thread / row_chunks) +
                thread % row_chunks * chunk_bytes,
            rows_at_once * tensor.position_stride};
  }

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
    for_each_chunk<TileKeys, Threads>(tile, ptx::thread_index(), [&](int row, int, u32 to) {
      ptx::copy_async(to, from.next, Whole || row < rows);
      from.next += from.step;
    });
  }

  u32 ring_;
  u32 taken_ = (Stages - 1) * stage_bytes;  ///< The offset of the last tile taken.
  int left_;                                ///< Keys from the current tile on.
  Source keys_;
  Source values_;
};
