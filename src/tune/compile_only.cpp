#include "tune/compile_only.hpp"

#include <fmt/core.h>

#include "problem/text.hpp"
#include "report/wording.hpp"

namespace fmha {

std::vector<std::vector<Result>> compile_only(std::span<const Shape> shapes,
                                              const Conditions& conditions, const Search& search,
                                              Progress& progress) {
  CompilePool pool;
  std::vector<std::vector<Entry>> entries;
  for (const Shape& shape : shapes) {
    entries.push_back(entries_for(shape, conditions, search.families, search.space));
    for (const Entry& entry : entries.back()) {
      if (entry.is_pending) start_compiling(entry, conditions, pool);
    }
    progress.expect(1, static_cast<double>(entries.back().size()));
  }

  std::vector<std::vector<Result>> rows(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    int compiled = 0;
    for (Entry& entry : entries[i]) {
      if (entry.is_pending && compiled_image(entry, conditions, pool)) {
        entry.result.status = Status::compiled;
        entry.result.reason.clear();
        ++compiled;
      }
      rows[i].push_back(entry.result);
      progress.advance(1);
    }
    if (rows[i].empty()) rows[i] = {empty_search_row(shapes[i], conditions, search.families)};
    progress.finish_shape(fmt::format("{}: compiled {} of {}",
                                      report::describe_problem(shapes[i].problem), compiled,
                                      count_of(std::ssize(entries[i]), "config")));
  }
  return rows;
}

}  // namespace fmha
