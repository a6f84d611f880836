#pragma once

#include "measure/guarded.hpp"

namespace fmha {

/// The tensors that successive timed calls work on. For a warm cache that is one set. For a cold
/// one the calls rotate through copies that total three times the last-level cache.
class Rotation {
 public:
  Rotation(Device& device, const Problem& problem, CacheMode cache, GuardedTensors& tensors);

  /// The device memory that it takes beside `tensors`.
  [[nodiscard]] static std::int64_t bytes_for(const Task& task, CacheMode cache);

  /// Call 0 works on the original tensors. `call` may be -1, for the untimed call before it.
  [[nodiscard]] std::span<const TensorView> tensors_for(int call) const;

  /// The different tensors that a batch of so many calls works on, from call 0.
  [[nodiscard]] std::span<const std::vector<TensorView>> sets_for(int calls) const {
    return std::span(sets_).first(std::min<std::size_t>(calls, sets_.size()));
  }

  /// The most calls that a batch may hold. A tiny problem's copies all fit in the cache together,
  /// so each is cold only once.
  [[nodiscard]] int most_calls() const { return most_calls_; }

  /// For a cold cache, pushes out what checking the last batch left there. It only reads: written
  /// lines would stay dirty, and their write-back would be charged to the kernel.
  void before_batch() const;

 private:
  Device* device_;
  std::vector<std::vector<TensorView>> sets_;
  int most_calls_;
  Buffer sweep_;
};

}  // namespace fmha
