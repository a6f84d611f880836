// How the blocks that split a tile's keys bring their results together, within one launch.
//
// Each takes a ticket as it starts, and the last to start merges. The others are running by then
// and wait for nothing, so it can safely wait for them. It knows their results by sight: the
// workspace holds zeros, and no word that a block publishes is zero. That spares the fence and the
// atomic after the last key, two trips to the L2 cache, that electing the last to finish would
// take.
#pragma once

#include "decode/partial.cuh"

namespace decode {

class Exchange {
 public:
  FMHA_DEVICE Exchange(const Params& params, int tile, int rows)
      : records_(params.records + tile * params.record_bytes_per_tile),
        splits_(params.splits.value),
        split_bytes_(rows * record_bytes) {}

  FMHA_DEVICE void publish(int split, Piece piece, const Partial& partial) const {
    const Words words = encode(partial);
    char* records = records_ + split * split_bytes_;
    ptx::store_relaxed(records + piece.features_offset(), words.features);
    if (piece.index == 0) ptx::store_relaxed(records + piece.softmax_offset(), words.softmax);
  }

  /// Waits for every split. They add up in the same order whichever block merges them.
  FMHA_DEVICE Partial collect(Piece piece) const {
    Partial sum = nothing();
    if (splits_ <= 4) return add<4>(sum, piece, 0);
    FMHA_KEEP_LOOP
    for (int first = 0; first < splits_; first += 8) sum = add<8>(sum, piece, first);
    return sum;
  }

  /// For the whole block, once it has collected every piece.
  FMHA_DEVICE void clear() const {
    const u32 zeros[4] = {};
    for (int byte = ptx::thread_index() * 16; byte < splits_ * split_bytes_; byte += threads * 16) {
      ptx::store_global(records_ + byte, zeros);
    }
  }

 private:
  FMHA_DEVICE static Partial nothing() { return {{}, -FMHA_INFINITY, 0.0F}; }

  /// Numbers are stored negated. Only -0 would become a word of zeros, and adding 0 makes it +0.
  FMHA_DEVICE static Words encode(const Partial& partial) {
    const auto word = [](float number) { return ptx::to_bits(number + 0.0F) ^ 0x80000000U; };
    const auto& [features, offset, total] = partial;
    return {{word(features[0]), word(features[1]), word(features[2]), word(features[3])},
            {word(offset), word(total)}};
  }

  FMHA_DEVICE static bool arrived(const Words& words) {
    bool all = true;
    FMHA_UNROLL
    for (const u32 word : words.features) all &= word != 0;
    FMHA_UNROLL
    for (const u32 word : words.softmax) all &= word != 0;
    return all;
  }

  /// Adds up to `Count` splits, whose loads are all under way together.
  template <int Count>
  FMHA_DEVICE Partial add(const Partial& sum, Piece piece, int first) const {
    Words words[Count];
    FMHA_UNROLL
    for (Words& absent : words) absent = encode(nothing());
    for (bool complete = false; !complete;) {
      FMHA_UNROLL
      for (int i = 0; i < Count; ++i) {
        const char* records = records_ + (first + i) * split_bytes_;
        if (first + i < splits_) {
          ptx::load_relaxed(words[i].features, records + piece.features_offset());
          ptx::load_relaxed(words[i].softmax, records + piece.softmax_offset());
        }
      }
      complete = true;
      FMHA_UNROLL
      for (const Words& split : words) complete &= arrived(split);
    }
    Partial parts[Count + 1] = {sum};
    FMHA_UNROLL
    for (int i = 0; i < Count; ++i) parts[i + 1] = words[i].read(-1.0F);
    return merge(parts);
  }

  char* records_;
  int splits_;
  int split_bytes_;
};

}  // namespace decode
