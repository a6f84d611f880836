// Two-level accumulation. The FP8 tensor cores keep about 14 bits of a sum and cut off the rest,
// which takes 14% from a sum of 8192 like terms. So the output is moved out of their way at times.
#pragma once

#include "hopper/products.cuh"

namespace hopper {

/// A warp's output over earlier keys, kept where its output will be staged.
class Subtotal {
 public:
  /// `warp` counts the block's consumer warps. The job starts with tile `first` of the keys.
  FMHA_DEVICE Subtotal(int warp, int lane, int first)
      : own_(staging_of(warp) + 16 * lane), first_due_(first + 1 + tiles), due_(first_due_) {}

  /// The tile of keys before whose scores take() is to be called.
  FMHA_DEVICE int due() const { return due_; }

  /// Leaves zeros in `output`, which is scaled for the softmax's `offsets`.
  FMHA_DEVICE void take(Output& output, RowPair offsets) {
    if (due_ == first_due_) {
      ptx::tma_store_wait();
      ptx::sync_warp();
    }
    add_to(output, offsets);
    FMHA_UNROLL
    for (int line = 0; line < lines; ++line) {
      u32 words[4];
      FMHA_UNROLL
      for (int i = 0; i < 4; ++i) {
        words[i] = ptx::to_bits(output[4 * line + i]);
        output[4 * line + i] = 0.0F;
      }
      ptx::store_shared(own_ + line * line_bytes, words);
    }
    pin(output);  // Otherwise the main loop spills.
    offsets_ = offsets;
    due_ += tiles;
  }

  FMHA_DEVICE void add_to(Output& output, RowPair offsets) const {
    if (due_ == first_due_) return;
    const RowPair factor{
        {ptx::exp2(offsets_.of[0] - offsets.of[0]), ptx::exp2(offsets_.of[1] - offsets.of[1])}};
    FMHA_UNROLL
    for (int line = 0; line < lines; ++line) {
      u32 words[4];
      ptx::load_shared(words, own_ + line * line_bytes);
      FMHA_UNROLL
      for (int i = 0; i < 4; ++i) {
        float& sum = output[4 * line + i];
        sum = fmaf(ptx::from_bits(words[i]), factor.of[row_of(i)], sum);
      }
    }
  }

 private:
  /// That the tensor cores add up at a time.
  static constexpr int tiles = 1536 / tile_n;
  /// A line has four numbers from each lane.
  static constexpr int line_bytes = 32 * 16;
  static constexpr int lines = sizeof(Output) / 16;

  u32 own_;
  int first_due_;
  int due_;
  RowPair offsets_{};
};

}  // namespace hopper
