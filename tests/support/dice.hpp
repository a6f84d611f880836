#pragma once

#include <cstdint>
#include <random>

namespace fmha::test {

/// Seeded choices that are the same with every standard library.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  std::int64_t up_to(std::int64_t most) { return 1 + static_cast<std::int64_t>(engine_() % most); }
  bool one_in(std::int64_t count) { return up_to(count) == 1; }

 private:
  std::mt19937 engine_;
};

}  // namespace fmha::test
