#pragma once

// The keys in which a nearest match may differ from the problem asked for.

#include <functional>
#include <string>

#include "problem/config.hpp"
#include "problem/nearness.hpp"
#include "problem/problem.hpp"

namespace fmha {

/// With up to so many queries, libfmha runs one program for a range of key counts. So no rule that
/// picks a program may then depend on the keys, once for_fewer_keys() has settled a config.
constexpr std::int64_t most_decoding_queries = 16;

[[nodiscard]] nearness::Sizes sizes_of(const Problem& problem);

/// The problem's kind. Keeps of a padded batch's lists only that they are there; a packed batch
/// is of one kind with them or without.
[[nodiscard]] Problem without_sizes(Problem problem);

/// The kinds whose winners may answer a problem: its own, then those of its fall-backs.
[[nodiscard]] std::vector<Problem> kinds_for(const Problem& problem, bool with_fallbacks);

/// The same text for all problems that differ in sizes only.
[[nodiscard]] std::string size_free_key(const Problem& problem);

/// `Result::size_limits`, in the order of the sizes.
[[nodiscard]] nearness::Sizes limits_of(const Config& size_limits);

/// `Result::size_limits` for a config that can run `tuned`: the sizes are doubled in turn for as
/// long as `can_run` holds. It takes for granted that what runs a problem runs any smaller one.
[[nodiscard]] Config find_size_limits(const Problem& tuned,
                                      const std::function<bool(const Problem&)>& can_run);

}  // namespace fmha
