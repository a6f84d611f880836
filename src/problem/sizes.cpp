#include "problem/sizes.hpp"

#include "problem/error.hpp"
#include "problem/keys.hpp"
#include "problem/op.hpp"

namespace fmha {
namespace {

struct Size {
  const char* name;
  std::int64_t Problem::*member;
};

/// In the order of nearness::Sizes.
constexpr std::array size_keys{
    Size{"batch", &Problem::batch},       Size{"heads", &Problem::heads},
    Size{"kv_heads", &Problem::kv_heads}, Size{"seqlen_q", &Problem::seqlen_q},
    Size{"seqlen_k", &Problem::seqlen_k}, Size{"rows", &Problem::rows},
    Size{"features", &Problem::features}};

/// Nothing if that is no problem: too large to count, or with more KV heads than heads.
std::optional<Problem> doubled(Problem problem, const Size& size) {
  problem.*size.member *= 2;
  for (auto* lengths : {&problem.seqlens_q, &problem.seqlens_k}) {
    if (!lengths->empty()) lengths->resize(problem.batch, lengths->front());
  }
  try {
    return canonical(problem);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Doubles those of the sizes in turn, until none can be. Returns whether `can_run` ever refused.
bool grow(Problem& problem, std::span<const Size> sizes,
          const std::function<bool(const Problem&)>& can_run) {
  // Beyond any real problem; a ragged batch has lists as long as the batch.
  constexpr std::int64_t most_sequences = 1 << 16;
  bool was_refused = false;
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const Size& size : sizes) {
      if (problem.*size.member == 0) continue;
      if (size.member == &Problem::batch && problem.batch > most_sequences) continue;
      const std::optional<Problem> larger = doubled(problem, size);
      if (!larger) continue;
      if (can_run(*larger)) {
        problem = *larger;
        has_grown = true;
      } else {
        was_refused = true;
      }
    }
  }
  return was_refused;
}

}  // namespace

nearness::Sizes sizes_of(const Problem& problem) {
  nearness::Sizes sizes{};
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = problem.*size_keys[i].member;
  return sizes;
}

Problem without_sizes(Problem problem) {
  for (const Size& size : size_keys) problem.*size.member = 0;
  for (auto* lengths : {&problem.seqlens_q, &problem.seqlens_k}) {
    *lengths = lengths->empty() || problem.layout == Layout::thd ? Lengths{} : Lengths{0};
  }
  return problem;
}

std::vector<Problem> kinds_for(const Problem& problem, bool with_fallbacks) {
  std::vector kinds{without_sizes(problem)};
  for (const Key& key : shape_keys()) {
    if (!with_fallbacks || !key.applies_to(problem.op)) continue;
    std::vector<Value> others;
    if (key.leeway == Leeway::or_default) others = {key.get({})};
    for (const std::string_view choice : key.choices) {
      if (key.leeway == Leeway::any_choice) others.emplace_back(std::string(choice));
    }
    std::erase(others, key.get(problem));
    for (std::size_t i = 0, count = kinds.size(); i < count; ++i) {
      for (const Value& other : others) key.set(kinds.emplace_back(Problem(kinds[i])), other);
    }
  }
  return kinds;
}

std::string size_free_key(const Problem& problem) { return problem_key(without_sizes(problem)); }

nearness::Sizes limits_of(const Config& size_limits) {
  nearness::Sizes limits{};
  for (std::size_t i = 0; i < limits.size(); ++i) {
    const auto found = size_limits.find(size_keys[i].name);
    if (found != size_limits.end()) limits[i] = found->second;
  }
  return limits;
}

Config find_size_limits(const Problem& tuned, const std::function<bool(const Problem&)>& can_run) {
  Problem corner = tuned;
  bool is_limited = grow(corner, size_keys, can_run);
  // Together the sizes get too large to count before any one of them is very large.
  for (const Size& size : size_keys) {
    Problem stretched = tuned;
    is_limited = is_limited || grow(stretched, {&size, 1}, can_run);
  }
  Config limits;
  for (const Size& size : size_keys) {
    if (is_limited && corner.*size.member != 0) limits[size.name] = corner.*size.member;
  }
  return limits;
}

}  // namespace fmha
