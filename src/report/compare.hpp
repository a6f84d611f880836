#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace fmha {

/// `broken`: it had a verified time before, and has none now. `fixed` is the reverse.
/// `inconclusive`: the noise could hide a change.
enum class Verdict { same, faster, slower, broken, fixed, inconclusive };
constexpr std::array<std::string_view, 6> names(Verdict) {
  return {"same", "faster", "slower", "broken", "fixed", "inconclusive"};
}

struct Pair {
  Result before;
  Result after;
  Verdict verdict = Verdict::same;
  std::optional<double> ratio;  ///< The median time after, over that before.
  std::optional<double> noise;  ///< Three standard errors of the ratio's logarithm.
};

struct Comparison {
  std::vector<Pair> pairs;
  std::vector<std::string> warnings;
  double threshold = 0;
  int unpaired = 0;  ///< Results with no partner on the other side.

  [[nodiscard]] bool has_regression() const;
  [[nodiscard]] bool leaves_doubt() const;
};

/// Each side has one result a contest. A time has changed if it did so by more than both the noise
/// and `threshold`, a fraction.
[[nodiscard]] Comparison compare_results(std::span<const Result> before,
                                         std::span<const Result> after, double threshold);

/// A row a pair. The two table formats end with a line that sums them up.
[[nodiscard]] std::string format_comparison(const Comparison& comparison, Format format);

}  // namespace fmha
