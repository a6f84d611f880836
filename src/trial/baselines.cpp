#include "trial/baselines.hpp"

#include <algorithm>

#include "trial/sampling.hpp"

namespace fmha {
namespace {

Candidate* best_of(TrialRunner& runner, const Candidates& all) {
  for (Candidate* candidate : all) {
    if (candidate->is_pending) verify_and_sample(runner, *candidate);
  }
  for (const Candidate* leader = nullptr; (leader = best_so_far(all)) != nullptr;) {
    Candidates group = all;
    std::erase_if(group, [&](const Candidate* candidate) {
      return !candidate->is_ok() || !is_close_to(*candidate, leader->timing().median_us);
    });
    if (Candidate* const winner = race_among(runner, group)) return winner;
  }
  return most_telling(all);
}

}  // namespace

Baselines::Baselines(const Shape& shape, const Conditions& conditions, const Families& families,
                     const Space& space) {
  for (const auto& family : families) {
    if (family->runs_unasked() && !family->computes(shape.problem.op)) continue;
    std::vector<Candidate>& own = entries_.emplace_back().candidates;
    if (refusal_of(shape, conditions, {family})) {
      own = {Candidate{family, absent_row(shape, conditions, family)}};
    } else if (own = candidates_for(shape, conditions, {family}, space); own.empty()) {
      own = {make_candidate(shape, conditions, family, {})};
    }
    for (Candidate& candidate : own) {
      candidate.result.baseline = true;
      // A tune row would take the place of the family's own.
      if (candidate.result.origin == Origin::tune) candidate.result.origin = Origin::bench;
    }
  }
}

Candidates Baselines::pending() {
  Candidates group;
  for (Entry& entry : entries_) {
    std::ranges::copy_if(pointers_to(entry.candidates), std::back_inserter(group),
                         &Candidate::is_pending);
  }
  return group;
}

Candidates Baselines::choose(TrialRunner& runner) {
  Candidates chosen;
  for (Entry& entry : entries_) {
    chosen.push_back(entry.best = best_of(runner, pointers_to(entry.candidates)));
  }
  return chosen;
}

std::vector<FamilyResult> Baselines::results() {
  std::vector<FamilyResult> results;
  for (Entry& entry : entries_) {
    if (entry.best == nullptr && std::ranges::any_of(entry.candidates, &Candidate::is_pending)) {
      continue;
    }
    Result& row =
        results.emplace_back(family_result(pointers_to(entry.candidates), entry.best)).best;
    if (entry.best == nullptr || entry.best->miss.empty() || !entry.best->is_ok()) continue;
    row.status = Status::wrong_result;
    row.reason = "outside the tolerance, but its time counts: " + entry.best->miss;
    row.max_error.reset();
    row.input_range.reset();
    row.coverage = Coverage::none;
  }
  return results;
}

}  // namespace fmha
