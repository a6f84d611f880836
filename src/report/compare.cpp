#include "report/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "problem/contest.hpp"
#include "problem/keys.hpp"
#include "report/rows.hpp"
#include "report/wording.hpp"

namespace fmha {
namespace {

using Results = std::vector<const Result*>;

/// The standard error of the median, over the median, were the samples normal.
double relative_error(const Timing& timing) {
  constexpr double median_over_mean = 1.2533;
  return median_over_mean * timing.stddev_us / std::sqrt(std::max(timing.samples, 1)) /
         timing.median_us;
}

Pair judge(const Result& before, const Result& after, double threshold) {
  using report::is_timed;
  if (!is_timed(before)) return {before, after, is_timed(after) ? Verdict::fixed : Verdict::same};
  if (!is_timed(after)) return {before, after, Verdict::broken};
  const Timing was = before.timing.value_or(Timing{});
  const Timing now = after.timing.value_or(Timing{});
  const double ratio = now.median_us / was.median_us;
  // With two, a table of 25 unchanged shapes would fail nearly half of the time.
  const double noise = 3 * std::hypot(relative_error(was), relative_error(now));
  const double bar = 1 + std::max(noise, threshold);
  // With so much noise, two times may agree by luck.
  constexpr double most_noise = 0.25;
  const bool is_in_doubt =
      std::max(ratio, 1 / ratio) > 1 + threshold || noise > std::max(threshold, most_noise);
  const Verdict verdict = ratio > bar       ? Verdict::slower
                          : ratio < 1 / bar ? Verdict::faster
                          : is_in_doubt     ? Verdict::inconclusive
                                            : Verdict::same;
  return {before, after, verdict, ratio, noise};
}

/// What a warning says, and of how many problems.
class Warnings {
 public:
  void add(const std::string& text, const Result& about) {
    problems_[text].push_back(report::describe_problem(about.shape.problem));
  }

  void add_differences(const Result& before, const Result& after) {
    const auto check = [&](std::string_view what, std::string_view was, std::string_view now) {
      if (was != now) add(fmt::format("the {} differs: '{}', then '{}'", what, was, now), after);
    };
    check("device", describe_device(before.device), describe_device(after.device));
    check("cache mode", name_of(before.cache), name_of(after.cache));
    check("load mode", name_of(before.load), name_of(after.load));
    check("driver", before.driver, after.driver);
    check("compiler", before.compiler, after.compiler);
    check("origin", name_of(before.origin), name_of(after.origin));
    if (!report::is_timed(before) || !report::is_timed(after)) return;
    check("throttling", before.throttle, after.throttle);
    if (before.clock_mhz && after.clock_mhz &&
        std::abs(*after.clock_mhz - *before.clock_mhz) > 0.02 * *before.clock_mhz) {
      add("the clock differs by more than 2%", after);
    }
    if (std::min(before.timing.value_or(Timing{}).samples,
                 after.timing.value_or(Timing{}).samples) < 2) {
      add("one sample tells nothing of the noise", after);
    }
  }

  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> lines;
    for (const auto& [text, problems] : problems_) {
      const std::size_t more = problems.size() - 1;
      lines.push_back(fmt::format("{} ({}{})", text, problems.front(),
                                  more == 0 ? "" : fmt::format(", and {} more", more)));
    }
    return lines;
  }

 private:
  std::map<std::string, std::vector<std::string>> problems_;
};

}  // namespace

bool Comparison::has_regression() const {
  return std::any_of(pairs.begin(), pairs.end(), [](const Pair& pair) {
    return pair.verdict == Verdict::slower || pair.verdict == Verdict::broken;
  });
}

bool Comparison::leaves_doubt() const {
  return unpaired > 0 || std::ranges::count(pairs, Verdict::inconclusive, &Pair::verdict) > 0;
}

Comparison compare_results(std::span<const Result> before, std::span<const Result> after,
                           double threshold) {
  std::vector<std::pair<Results, Results>> problems;
  std::map<std::string, std::size_t> positions;
  const auto sides_of = [&](const Result& result) -> auto& {
    const auto [position, is_new] =
        positions.emplace(problem_key(result.shape.problem), problems.size());
    return is_new ? problems.emplace_back() : problems[position->second];
  };
  for (const Result& result : before) sides_of(result).first.push_back(&result);
  for (const Result& result : after) sides_of(result).second.push_back(&result);

  Comparison comparison{.threshold = threshold};
  Warnings warnings;
  const auto add_pair = [&](const Result& was, const Result& now) {
    comparison.pairs.push_back(judge(was, now, threshold));
    warnings.add_differences(was, now);
  };
  for (auto& [befores, afters] : problems) {
    Results unpaired;
    for (const Result* was : befores) {
      const auto twin = std::find_if(afters.begin(), afters.end(), [&](const Result* now) {
        return contest_of(*now) == contest_of(*was);
      });
      if (twin == afters.end()) {
        unpaired.push_back(was);
      } else {
        add_pair(*was, **twin);
        afters.erase(twin);
      }
    }
    // Across devices or modes, only where there can be no doubt what is meant.
    if (befores.size() == 1 && unpaired.size() == 1 && afters.size() == 1) {
      add_pair(*unpaired.front(), *afters.front());
      continue;
    }
    comparison.unpaired += static_cast<int>(unpaired.size() + afters.size());
    for (const Result* was : unpaired) warnings.add("only in the first", *was);
    for (const Result* now : afters) warnings.add("only in the second", *now);
  }
  comparison.warnings = warnings.lines();
  return comparison;
}

}  // namespace fmha
