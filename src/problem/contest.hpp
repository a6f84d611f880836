#pragma once

#include <string>
#include <vector>

#include "problem/result.hpp"

namespace fmha {

/// The results that compete with each other for a winner.
struct Contest {
  DeviceId device;
  Problem problem;
  CacheMode cache = CacheMode::warm;
  LoadMode load = LoadMode::burst;

  bool operator==(const Contest&) const = default;
};

[[nodiscard]] inline Contest contest_of(const Result& result) {
  return {result.device, result.shape.problem, result.cache, result.load};
}

/// An ok row of fmha-tune, and no baseline.
[[nodiscard]] bool can_win(const Result& result);

/// "NVIDIA H200 (sm_90, 132 units)"
[[nodiscard]] std::string describe_device(const DeviceId& device);

/// What is known of one contest.
struct Standings {
  std::vector<Result> rows;     ///< Oldest first, and none stale. Never empty.
  std::vector<Result> winners;  ///< Those of the rows that won, the overall winner first.
};

/// The row that speaks for a contest: the newest that ran the overall winner's config; with no
/// winner, the newest of fmha-bench, else the fastest. It is a baseline only if all rows are.
[[nodiscard]] const Result& headline(const Standings& standings);

/// The same for each family on its own; one that also ran as a baseline has two.
[[nodiscard]] std::vector<Result> family_headlines(const Standings& standings);

}  // namespace fmha
