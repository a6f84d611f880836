#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "measure/clock.hpp"

namespace fmha {

/// A candidate's time for one more call, in microseconds; nothing once it has failed.
using TakeSample = std::function<std::optional<double>(std::size_t candidate)>;

/// Each candidate's samples. One that failed has none.
using Samples = std::vector<std::vector<double>>;

/// When to stop: after `most` rounds, or once `least` are done and `time` has passed.
struct Rounds {
  int least;
  int most;
  Seconds time{};
};

/// Samples all candidates in turn, round after round, so that a drifting clock slows all alike.
[[nodiscard]] Samples sample_interleaved(std::size_t candidates, Rounds rounds,
                                         const TakeSample& take);

struct RaceOutcome {
  Samples samples;
  std::optional<std::size_t> winner;  ///< Absent if all failed.
};

/// Samples all candidates a few times, drops each as soon as it is clearly behind, and goes on with
/// the rest until they separate or tie. A tie goes to the lowest index.
[[nodiscard]] RaceOutcome race(std::size_t candidates, const TakeSample& take);

/// The winner by the same rule, from samples that were taken some other way.
[[nodiscard]] std::optional<std::size_t> fastest(const Samples& samples);

}  // namespace fmha
