#pragma once

#include <chrono>

namespace fmha {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

[[nodiscard]] inline Seconds since(Clock::time_point start) { return Clock::now() - start; }

[[nodiscard]] inline Clock::time_point from_now(Seconds duration) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(duration);
}

}  // namespace fmha
