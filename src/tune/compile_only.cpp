#include "tune/compile_only.hpp"

#include <fmt/core.h>

#include "problem/text.hpp"
#include "report/wording.hpp"

namespace fmha {

std::vector<std::vector<Result>> compile_only(std::span<const Shape> shapes,
                                              const Conditions& conditions, const Search& search,
                                              Progress& progress) {
  CompilePool pool;
  std::vector<std::vector<Candidate>> candidates;
  for (const Shape& shape : shapes) {
    candidates.push_back(candidates_for(shape, conditions, search.families, search.space));
    for (const Candidate& candidate : candidates.back()) {
      if (candidate.is_pending) start_compiling(candidate, conditions, pool);
    }
    progress.expect(1, static_cast<double>(candidates.back().size()));
  }

  std::vector<std::vector<Result>> rows(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    int compiled = 0;
    for (Candidate& candidate : candidates[i]) {
      if (candidate.is_pending && compiled_image(candidate, conditions, pool)) {
        candidate.result.status = Status::compiled;
        candidate.result.reason.clear();
        ++compiled;
      }
      rows[i].push_back(candidate.result);
      progress.advance(1);
    }
    if (rows[i].empty()) rows[i] = {empty_search_row(shapes[i], conditions, search.families)};
    progress.finish_shape(fmt::format("{}: compiled {} of {}",
                                      report::describe_problem(shapes[i].problem), compiled,
                                      count_of(std::ssize(candidates[i]), "config")));
  }
  return rows;
}

}  // namespace fmha
