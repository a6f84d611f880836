#pragma once

#include <cstdint>
#include <span>

namespace fmha::reference {

/// Counter-based random numbers: a value depends on the path of indices that leads to it and on
/// nothing else, so threads can draw in any order.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  /// An independent generator for each index (SplitMix64).
  [[nodiscard]] constexpr Random operator[](std::uint64_t index) const {
    std::uint64_t x = state_ + (index + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return Random(x ^ x >> 31);
  }

  /// A whole number from 0 to `count` - 1.
  [[nodiscard]] constexpr std::int64_t below(std::int64_t count) const { return state_ % count; }

  /// Near-normal, with mean 0 and variance 1: the sum of four uniform numbers, so within ±3.47.
  [[nodiscard]] constexpr float normal(std::uint32_t index = 0) const {
    const std::uint32_t step = index * 0x9e3779b9;
    const std::uint32_t a = scramble(static_cast<std::uint32_t>(state_) + step);
    const std::uint32_t b = scramble(static_cast<std::uint32_t>(state_ >> 32) + step);
    const auto sum = static_cast<std::int32_t>((a & 0xffff) + (a >> 16) + (b & 0xffff) + (b >> 16));
    constexpr float root_three = 1.7320508F;
    return static_cast<float>(sum - 2 * 0xffff) * (root_three * 0x1p-16F);
  }

  void fill_normal(std::span<float> values) const {
    const Random copy = *this;
    const auto count = static_cast<std::int32_t>(values.size());
#pragma omp simd
    for (std::int32_t i = 0; i < count; ++i) values[i] = copy.normal(i);
  }

 private:
  /// MurmurHash3's finaliser. It has 32 bits so that loops over it vectorise.
  static constexpr std::uint32_t scramble(std::uint32_t x) {
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    return x ^ x >> 16;
  }

  std::uint64_t state_;
};

}  // namespace fmha::reference
