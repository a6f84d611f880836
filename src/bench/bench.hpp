#pragma once

#include <span>

#include "bench/choice.hpp"
#include "trial/trial_runner.hpp"

namespace fmha {

/// What fmha-bench is to run, and how.
struct Bench {
  Families families;       ///< Of the device's kind.
  bool are_named = false;  ///< The user chose the families, so each of them runs.
  Families baselines;
  Space space;  ///< Searched for each baseline's best config.
  std::optional<Config> config;
  FixedSampling sampling;
  bool call_cost = false;
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> dump;
};

/// Verifies, times and stores one config a shape, beside the other named families' and the
/// baselines'.
[[nodiscard]] std::vector<Outcome> run_bench(std::span<const Shape> shapes,
                                             const Conditions& conditions, const Bench& bench,
                                             Services services);

}  // namespace fmha
