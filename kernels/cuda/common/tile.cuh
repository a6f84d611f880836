// Rows of Q, K, V or O in shared memory. A row's 16-byte chunks are permuted by the low three bits
// of its number, so that the same chunk of eight rows in a run lies in eight different banks.
// A tile starts on a multiple of 128 bytes.
#pragma once

#include "common/operands.cuh"

constexpr int row_bytes = HEAD_DIM * 2;
constexpr int chunk_bytes = 16;
constexpr int row_chunks = row_bytes / chunk_bytes;

static_assert(row_chunks % 8 == 0, "chunks are permuted eight at a time");

/// A thread's own chunk of a tile, from which it reaches others at distances known when compiling.
/// That takes one register, where an address for each would take dozens.
class TileCursor {
 public:
  FMHA_DEVICE TileCursor(u32 tile, int row, int chunk)
      : address_(tile + row * row_bytes + (chunk ^ (row & 7)) * chunk_bytes) {}

  /// The distances must have none of their low three bits in common with the cursor's position.
  FMHA_DEVICE u32 ahead(int rows, int chunks) const {
    return (address_ ^ ((rows ^ chunks) & 7) * chunk_bytes) + rows * row_bytes +
           (chunks & ~7) * chunk_bytes;
  }

 private:
  u32 address_;
};

/// Shares out the chunks of a tile so that neighbouring threads take neighbouring bytes, and calls
/// `visit(row, shared address)` for each of this thread's.
template <int Rows, int Threads, typename Visit>
FMHA_DEVICE void for_each_chunk(u32 tile, u32 thread, Visit visit) {
  constexpr int rows_at_once = Threads / row_chunks;
  static_assert((rows_at_once & (rows_at_once - 1)) == 0, "TileCursor needs a power of two");
  const int row = thread / row_chunks;
  const int chunk = thread % row_chunks;
  const TileCursor cursor(tile, row, chunk);
  FMHA_UNROLL
  for (int done = 0; done < Rows; done += rows_at_once) {
    if (done + rows_at_once <= Rows || done + row < Rows) {
      visit(done + row, cursor.ahead(done, 0));
    }
  }
}

/// The same chunks in the same order, in global memory from row `first` of a head on.
template <int Threads>
class ChunkWalk {
 public:
  FMHA_DEVICE ChunkWalk(const Strided& tensor, int batch, int head, int first, u32 thread)
      : next_(tensor.row(batch, head, first + thread / row_chunks) +
              thread % row_chunks * chunk_bytes),
        step_(Threads / row_chunks * tensor.position_stride) {}

  FMHA_DEVICE char* next() {
    char* chunk = next_;
    next_ += step_;
    return chunk;
  }

 private:
  char* next_;
  i64 step_;
};
