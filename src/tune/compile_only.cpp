#include "tune/compile_only.hpp"

#include <fmt/core.h>

#include <map>

#include "problem/text.hpp"
#include "report/wording.hpp"

namespace fmha {

std::vector<Outcome> compile_only(std::span<const Shape> shapes, const Conditions& conditions,
                                  const Search& search, Progress& progress,
                                  const std::function<void(const Candidate&)>& on_candidate) {
  CompilePool pool;
  std::vector<std::vector<Candidate>> candidates;
  for (const Shape& shape : shapes) {
    candidates.push_back(candidates_for(shape, conditions, search.families, search.space));
    for (const Candidate& candidate : candidates.back()) {
      if (candidate.is_pending) start_compiling(candidate, conditions, pool);
    }
    progress.expect(1, static_cast<double>(candidates.back().size()));
  }

  std::vector<Outcome> outcomes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    Outcome& outcome =
        outcomes.emplace_back(Outcome{empty_search_row(shapes[i], conditions, search.families)});
    std::map<std::string, Result> best_of_family;
    int compiled = 0;
    for (Candidate& candidate : candidates[i]) {
      const bool is_feasible = candidate.is_pending;
      const bool is_compiled = is_feasible && compiled_image(candidate, conditions, pool);
      if (is_feasible) on_candidate(candidate);
      if (is_compiled) {
        candidate.result.status = Status::compiled;
        candidate.result.reason.clear();
        best_of_family[candidate.result.kernel] = outcome.best = candidate.result;
        ++compiled;
      }
      best_of_family.try_emplace(candidate.result.kernel, candidate.result);
      outcome.rows.push_back(candidate.result);
      progress.advance(1);
    }
    for (const auto& [kernel, best] : best_of_family) outcome.race.push_back({best});
    if (outcome.rows.empty()) outcome.rows = {outcome.best};
    progress.finish_shape(fmt::format("{}: compiled {} of {}",
                                      report::describe_problem(shapes[i].problem), compiled,
                                      count_of(std::ssize(candidates[i]), "config")));
  }
  return outcomes;
}

}  // namespace fmha
