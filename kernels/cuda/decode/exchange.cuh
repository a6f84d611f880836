// How the blocks that split a tile's keys bring their results together in the workspace.
//
// Each takes a ticket as it starts, and the last to start merges. The others are running by then
// and wait for nothing, so it can safely wait for them. It knows their results by sight: the
// workspace holds zeros, and no word that a block publishes is zero. That spares the fence and the
// atomic after the last key, two trips to the L2 cache, that electing the last to finish would
// take.
#pragma once

#include "decode/job.cuh"

namespace decode {

class WorkspaceExchange {
 public:
  FMHA_DEVICE WorkspaceExchange(const Params& params, const Job& job)
      : records_(params.records + job.tile * params.record_bytes_per_tile),
        splits_(params.splits.value),
        split_bytes_(job.rows * record_bytes) {
    if (ptx::thread_index() == 0)
      ticket_ = ptx::take_ticket(params.tickets + job.tile, splits_ - 1);
  }

  FMHA_DEVICE void finish(const Params& params, const Job& job) const {
    for_each_piece(job.rows, [&](Piece piece) { publish(job.split, piece, merge_slices(piece)); });
    if (block_ticket() != splits_ - 1) return;
    for_each_piece(job.rows,
                   [&](Piece piece) { store_output(params.operands, job, piece, collect(piece)); });
    ptx::sync_block();
    clear();
  }

 private:
  /// Copies of a row's softmax fill a sector. The L2 cache would fetch the rest of one from memory.
  static constexpr u32 copies = 4;

  /// Some piece must wait for each copy, or that could land after the workspace has been cleared.
  FMHA_DEVICE static int own_copy(Piece piece) {
    return piece.softmax_offset() + piece.index % copies * 8;
  }

  FMHA_DEVICE int block_ticket() const {
    const u32 address = ptx::shared_base() + plan().signal_offset();
    if (ptx::thread_index() == 0) ptx::store_shared(address, ticket_);
    ptx::sync_block();
    return ptx::load_shared(address);
  }

  FMHA_DEVICE void publish(int split, Piece piece, const Partial& partial) const {
    const Words words = encode(partial);
    char* records = records_ + split * split_bytes_;
    ptx::store_relaxed(records + piece.features_offset(), words.features);
    if (piece.index < copies) ptx::store_relaxed(records + own_copy(piece), words.softmax);
  }

  /// Waits for every split. They add up in the same order whichever block merges them.
  FMHA_DEVICE Partial collect(Piece piece) const {
    Partial sum = nothing();
    FMHA_KEEP_LOOP
    for (int first = 0; first < splits_; first += merge_width) sum = add(sum, piece, first);
    return sum;
  }

  /// For the whole block, once it has collected every piece.
  FMHA_DEVICE void clear() const {
    const u32 zeros[4] = {};
    for (int byte = ptx::thread_index() * 16; byte < splits_ * split_bytes_;
         byte += Plan::threads * 16) {
      ptx::store_global(records_ + byte, zeros);
    }
  }

  FMHA_DEVICE static Partial nothing() { return {{}, no_offset, 0.0F}; }

  /// Numbers are stored negated. Only -0 would become a word of zeros, and adding 0 makes it +0.
  FMHA_DEVICE static Words encode(const Partial& partial) {
    return Words::of(partial,
                     [](float number) { return ptx::to_bits(number + 0.0F) ^ 0x80000000U; });
  }

  FMHA_DEVICE static bool arrived(const Words& words) {
    bool all = true;
    FMHA_UNROLL
    for (const u32 word : words.features) all &= word != 0;
    FMHA_UNROLL
    for (const u32 word : words.softmax) all &= word != 0;
    return all;
  }

  /// Adds up to `merge_width` splits, whose loads are all under way together.
  FMHA_DEVICE Partial add(const Partial& sum, Piece piece, int first) const {
    Words words[merge_width];
    FMHA_UNROLL
    for (Words& absent : words) absent = encode(nothing());
    for (bool complete = false; !complete;) {
      FMHA_UNROLL
      for (int i = 0; i < merge_width; ++i) {
        const char* records = records_ + (first + i) * split_bytes_;
        if (first + i < splits_) {
          ptx::load_relaxed(words[i].features, records + piece.features_offset());
          ptx::load_relaxed(words[i].softmax, records + own_copy(piece));
        }
      }
      complete = true;
      FMHA_UNROLL
      for (const Words& split : words) complete &= arrived(split);
    }
    Partial parts[merge_width + 1] = {sum};
    FMHA_UNROLL
    for (int i = 0; i < merge_width; ++i) parts[i + 1] = words[i].read(-1.0F);
    return merge(parts);
  }

  char* records_;
  int splits_;
  int split_bytes_;
  u32 ticket_ = 0;  ///< In the first thread alone.
};

}  // namespace decode
