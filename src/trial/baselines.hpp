#pragma once

#include "trial/trial_runner.hpp"

namespace fmha {

/// The baselines of one shape. Each is tuned under the run's conditions, so that it runs at its
/// best, and only that config's row is kept.
class Baselines {
 public:
  Baselines(const Shape& shape, const Conditions& conditions, const Families& families,
            const Space& space);

  [[nodiscard]] Candidates pending();

  /// Tries them all, and gives each family's best config, to be timed beside the others.
  [[nodiscard]] Candidates choose(TrialRunner& runner);

  /// One for each family that choose() has got to, or that has nothing to run.
  [[nodiscard]] std::vector<FamilyResult> results();

 private:
  struct Entry {
    std::vector<Candidate> candidates;  ///< One at least.
    Candidate* best = nullptr;
  };

  std::vector<Entry> entries_;
};

}  // namespace fmha
