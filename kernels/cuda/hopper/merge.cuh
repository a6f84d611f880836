// How the blocks that split a job's keys bring their results together in the workspace.
//
// Each warp publishes its rows and takes a ticket, and the last to do so adds them up. No block
// waits for another, so they need not be resident together. That takes a trip to L2 for each part,
// so more than two are left to a second kernel: see merge_kernel.cuh.
#pragma once

#include "hopper/products.cuh"
#include "hopper/schedule.cuh"

namespace hopper {

class Merge {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE Merge(const LastWave& wave, const Job& job, int warp, int lane)
      : lane_(lane), part_(job.part), splits_(wave.splits.value) {
    const int strip = (job.index - wave.first_job) * plan().consumer_warps() + warp;
    ticket_ = wave.tickets + strip;
    records_ = wave.records + strip * splits_ * plan().record_bytes() + 16 * lane;
  }

  FMHA_DEVICE void publish(const Softmax& softmax, const Output& output) const {
    char* const record = records_ + part_ * plan().record_bytes();
    const RowPair offsets = softmax.offsets();
    const RowPair sums = softmax.sums();
    const float state[4] = {offsets.of[0], offsets.of[1], sums.of[0], sums.of[1]};
    store(record, state);
    FMHA_UNROLL
    for (int line = 0; line < lines; ++line) {
      store(record + (1 + line) * line_bytes, &output[4 * line]);
    }
  }

  /// Takes a ticket, and returns whether every other part has been published before.
  FMHA_DEVICE bool is_last() const {
    ptx::sync_warp();
    const int others = splits_ - 1;
    return ptx::warp_uniform(lane_ == 0 ? ptx::take_ordered_ticket(ticket_, others) : 0) == others;
  }

  /// The parts add up in the same order whichever block does it.
  FMHA_DEVICE void collect(Softmax& softmax, Output& output) const {
    ptx::sync_warp();
    softmax = Softmax(0.0F);
    FMHA_UNROLL
    for (float& sum : output) sum = 0.0F;
    FMHA_KEEP_LOOP
    for (int part = 0; part < splits_; ++part) {
      float state[4];
      load(state, softmax_of(part));
      const auto [own, other] = softmax.absorb({{state[0], state[1]}}, {{state[2], state[3]}});
      scale_rows(output, own);
      FMHA_UNROLL
      for (int line = 0; line < lines; ++line) {
        float four[4];
        load(four, line_of(part, line));
        FMHA_UNROLL
        for (int i = 0; i < 4; ++i) output[4 * line + i] += other.of[row_of(i)] * four[i];
      }
    }
  }

  /// Where a part's softmax lies for this lane, and where a line of its output does.
  FMHA_DEVICE const char* softmax_of(int part) const {
    return records_ + part * plan().record_bytes();
  }
  FMHA_DEVICE const char* line_of(int part, int line) const {
    return softmax_of(part) + (1 + line) * line_bytes;
  }

 private:
  /// A line of a record has four numbers from each lane.
  static constexpr int line_bytes = 32 * 16;
  static constexpr int lines = sizeof(Output) / 16;

  FMHA_DEVICE static void store(char* address, const float* four) {
    const u32 words[4] = {ptx::to_bits(four[0]), ptx::to_bits(four[1]), ptx::to_bits(four[2]),
                          ptx::to_bits(four[3])};
    ptx::store_global(address, words);
  }

  FMHA_DEVICE static void load(float (&four)[4], const char* address) {
    u32 words[4];
    ptx::load_relaxed(words, address);
    FMHA_UNROLL
    for (int i = 0; i < 4; ++i) four[i] = ptx::from_bits(words[i]);
  }

  int lane_;
  int part_;
  int splits_;
  u32* ticket_;
  char* records_;
};

}  // namespace hopper
