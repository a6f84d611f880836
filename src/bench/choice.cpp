#include "bench/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "input/words.hpp"
#include "select/choose.hpp"

namespace fmha {
namespace {

/// The families that have all of the config's parameters.
Families having(Families families, const Config& config) {
  for (const auto& [parameter, value] : config) {
    std::set<std::string> known;
    std::erase_if(families, [&, &name = parameter](const auto& family) {
      const std::vector<std::string> own = family->parameters();
      known.insert(own.begin(), own.end());
      return std::find(own.begin(), own.end(), name) == own.end();
    });
    if (!families.empty()) continue;
    const std::vector<std::string_view> names(known.begin(), known.end());
    throw InputError(fmt::format("--config: no kernel for this shape has the parameter {}; {}",
                                 input::quote(parameter), input::suggest(parameter, names)));
  }
  return families;
}

}  // namespace

BenchChoice choose_candidate(const Shape& shape, const Conditions& conditions,
                             const Families& families, const std::optional<Config>& config,
                             const Store* store) {
  if (const auto refusal = refusal_of(shape, conditions, families)) return {{nullptr, *refusal}};
  const Task task{shape.problem, conditions.device};
  if (!config) {
    const Choice choice = choose_config(task, families, store, conditions.cache, conditions.load);
    return {make_candidate(shape, conditions, choice.family, choice.config), choice.source};
  }
  const Families able = having(supporting(families, task), *config);
  for (const auto& family : able) {
    Candidate candidate = make_candidate(shape, conditions, family, *config);
    if (candidate.is_pending) return {std::move(candidate), "given"};
  }
  return {make_candidate(shape, conditions, able.front(), *config), "given"};
}

}  // namespace fmha
