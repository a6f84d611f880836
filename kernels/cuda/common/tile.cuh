// Rows of Q, K, V or O in shared memory. A row's 16-byte chunks are permuted by the low three bits
// of its number, so that the same chunk of eight rows in a run lies in eight different banks.
// A tile starts on a multiple of 128 bytes.
#pragma once

#include "common/operands.cuh"

constexpr int chunk_bytes = 16;

/// A thread's own chunk of a tile, from which it reaches others at distances known when compiling.
/// That takes one register, where an address for each would take dozens.
template <int Features>
class TileCursor {
 public:
  static constexpr int row_bytes = padded_row_bytes(Features);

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

/// Shares out the chunks of a tile so that neighbouring threads take neighbouring bytes.
template <int Features, int Threads>
struct ChunkShare {
  static constexpr int row_chunks = padded_row_bytes(Features) / chunk_bytes;
  /// Threads to a row. TileCursor needs a power of two.
  static constexpr int span = (row_chunks & (row_chunks - 1)) == 0 ? row_chunks : 8;
  static constexpr int rows_at_once = Threads / span;

  FMHA_DEVICE static int first_row(u32 thread) { return thread / span; }
  FMHA_DEVICE static u32 first_byte(u32 thread) { return thread % span * chunk_bytes; }

  /// Calls `visit(row, shared address, global address, is_feature)` for each of this thread's
  /// chunks; one that is no feature pads the row. `locate(row)` is called once for each of the
  /// thread's rows, in order, and gives the address of its first byte there.
  template <int Rows, typename Locate, typename Visit>
  FMHA_DEVICE static void for_each(u32 tile, u32 thread, Locate locate, Visit visit) {
    const int row = first_row(thread);
    const int chunk = thread % span;
    const TileCursor<Features> cursor(tile, row, chunk);
    FMHA_UNROLL
    for (int done = 0; done < Rows; done += rows_at_once) {
      if (done + rows_at_once > Rows && done + row >= Rows) break;
      char* const global = locate(done + row);
      FMHA_UNROLL
      for (int passed = 0; passed < row_chunks; passed += span) {
        visit(done + row, cursor.ahead(done, passed), global + passed * chunk_bytes,
              passed + span <= Features / 8 || passed + chunk < Features / 8);
      }
    }
  }
};

/// A thread's rows of a ChunkShare in global memory, from row `first` of a head on.
template <typename Share>
class RowWalk {
 public:
  FMHA_DEVICE RowWalk(const Strided& tensor, int batch, int head, int first, u32 thread)
      : next_(tensor.row(batch, head, first + thread / Share::span) + Share::first_byte(thread)),
        step_(Share::rows_at_once * tensor.position_stride) {}

  FMHA_DEVICE char* next() {
    char* chunk = next_;
    next_ += step_;
    return chunk;
  }

 private:
  char* next_;
  i64 step_;
};
