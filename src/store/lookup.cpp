#include "store/lookup.hpp"

#include "problem/keys.hpp"
#include "problem/op.hpp"
#include "problem/sizes.hpp"

namespace fmha {

Lookup::Winner::Winner(const Result& result)
    : config(config_text(result.config)), shape(problem_key(result.shape.problem)) {
  for (const auto& [name, value] : result.config) parameters.push_back({name.c_str(), value});
  view = {result.kernel.c_str(), config.c_str(), parameters.data(),
          parameters.size(),     shape.c_str(),  result.timing.value_or(Timing{}).median_us};
}

std::size_t Lookup::Hash::operator()(const Problem& problem) const noexcept {
  std::size_t hash = 0;
  const auto add = [&](auto value) { hash = (hash + static_cast<std::size_t>(value)) * 1'000'003; };
  for (const std::int64_t size : sizes_of(problem)) add(size);
  for (const std::int64_t length : problem.seqlens_q) add(length);
  for (const std::int64_t length : problem.seqlens_k) add(length);
  add(problem.head_dim);
  add(problem.dtype);
  add(problem.mask);
  return hash;
}

Lookup::Lookup(const std::filesystem::path& file, Query query)
    : store_(Store::open_for_reading(file)), query_(std::move(query)) {
  query_.takes_fallback = true;
  query_.device = choose_device(store_.devices(), query_);
}

Lookup::Answer Lookup::find(const Problem& given) {
  {
    const std::shared_lock lock(answers_mutex_);
    if (const auto known = answers_.find(given); known != answers_.end()) return known->second;
  }
  const Answer answer = search(canonical(given));
  const std::scoped_lock lock(answers_mutex_);
  // A server meets new lengths for ever.
  constexpr std::size_t most_answers = 1 << 15;
  if (answers_.size() >= most_answers) answers_.clear();
  answers_.emplace(given, answer);
  return answer;
}

Lookup::Answer Lookup::search(const Problem& problem) {
  if (!query_.device) return {};
  const std::scoped_lock lock(search_mutex_);
  query_.problem = problem;
  const std::string kind = size_free_key(problem);
  if (!neighborhoods_.contains(kind))
    neighborhoods_.try_emplace(kind, &store_, query_, store_.neighbors(query_));
  const Result* result = neighborhoods_.at(kind).find(problem);
  if (result == nullptr) return {};
  return {match_kind(*result, problem), &winners_.try_emplace(result, *result).first->second.view};
}

}  // namespace fmha
