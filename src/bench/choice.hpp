#pragma once

#include "store/store.hpp"
#include "trial/candidate.hpp"

namespace fmha {

/// The config that fmha-bench runs for a shape.
struct BenchChoice {
  Candidate candidate;
  std::string source;  ///< For a person: "given", "tuned", "default"; empty if there is none.
};

/// `config` completed, else the tuned config, else the default. For a shape that cannot be run, an
/// candidate that has failed with the reason. `store` may be null. Throws InputError if no family
/// that supports the shape has the config's parameters.
[[nodiscard]] BenchChoice choose_candidate(const Shape& shape, const Conditions& conditions,
                                           const Families& families,
                                           const std::optional<Config>& config, const Store* store);

}  // namespace fmha
