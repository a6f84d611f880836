#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "problem/config.hpp"
#include "problem/problem.hpp"

namespace fmha {

/// A kernel family, as far as a search space knows it.
struct FamilyParameters {
  std::string name;
  std::vector<std::string> parameters;
};

/// A search space: blocks of parameter values, each for some families and problems.
class Space {
 public:
  /// A name that is not a file is a shipped space. Throws InputError, also for a family or a
  /// parameter that is not among `known`.
  [[nodiscard]] static Space read(const std::string& name,
                                  const std::vector<FamilyParameters>& known);

  /// The points to try, each once, in the order written. They hold only parameters that the family
  /// has, and may lack some. Empty if no block is for this family and problem.
  [[nodiscard]] std::vector<Config> points(const FamilyParameters& family,
                                           const Problem& problem) const;

 private:
  struct Blocks;
  std::shared_ptr<const Blocks> blocks_;  ///< Null in a space that has not been read.
};

/// Reads a `--config` argument, "k=v,k=v". Throws InputError.
[[nodiscard]] Config parse_config_argument(std::string_view text);

}  // namespace fmha
