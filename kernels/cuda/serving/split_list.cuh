// The split tiles of a wide head, which `attention` lists for `merge`.
#pragma once

#include "serving/job.cuh"

namespace serving {

/// Entry i lies in the padding of record i. Every split tile has several records, so there is room.
class SplitList {
 public:
  FMHA_DEVICE explicit SplitList(const Params& params) : params_(params) {}

  FMHA_DEVICE void add(const Job& job) const {
    char* const entry = entry_at(ptx::take_ticket(&params_.counters->split, ~0U));
    const auto word = [](int number) { return static_cast<u32>(number); };
    const u32 words[4] = {word(job.batch * params_.kv_heads.value + job.kv_head),
                          word(job.first_row), word(job.parts), word(job.record)};
    ptx::store_global(entry, words);
  }

  /// For one thread, after all have added theirs. The list is complete before `merge` starts.
  FMHA_DEVICE void close() const {
    ptx::store_global(&params_.counters->listed, ptx::take_ticket(&params_.counters->split, 0));
    ptx::fence_global();
  }

  // For the next kernel.

  FMHA_DEVICE int size() const { return ptx::load_acquire(&params_.counters->listed); }

  /// With no keys.
  FMHA_DEVICE Job operator[](int index) const {
    u32 words[4];
    ptx::load_relaxed(words, entry_at(index));
    Job job{.batch = static_cast<int>(words[0]),
            .first_row = static_cast<int>(words[1]),
            .parts = static_cast<int>(words[2]),
            .record = static_cast<int>(words[3])};
    job.kv_head = take_digit(job.batch, params_.kv_heads);
    return job;
  }

 private:
  FMHA_DEVICE char* entry_at(i64 index) const {
    return params_.records + (index + 1) * record_bytes(head_dim_v) - 16;
  }

  const Params& params_;
};

}  // namespace serving
