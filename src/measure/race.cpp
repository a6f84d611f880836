#include "measure/race.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "measure/statistics.hpp"

namespace fmha {
namespace {

using Indices = std::vector<std::size_t>;

constexpr int screening_rounds = 3;
constexpr Rounds final_rounds{.least = 5, .most = 24, .time = Seconds(3)};

// These are fractions of the fastest one's time.
/// A smaller gap is a tie, however sure it is.
constexpr double narrowest_tie = 0.003;
/// A larger gap is no tie, however noisy the samples: the better median is then the better bet.
constexpr double widest_tie = 0.03;
/// A few samples can agree by chance, so a gap must also exceed this over their number.
constexpr double early_caution = 0.06;

Indices all_indices(std::size_t candidates) {
  Indices running(candidates);
  std::iota(running.begin(), running.end(), 0);
  return running;
}

/// Starts one place further on each round, so that nobody always follows the same neighbour's
/// pause.
void run_round(Indices& running, int round, Samples& samples, const TakeSample& take) {
  for (std::size_t place = 0; place < running.size(); ++place) {
    const std::size_t candidate = running[(place + round) % running.size()];
    if (const std::optional<double> time_us = take(candidate)) {
      samples[candidate].push_back(*time_us);
    } else {
      samples[candidate].clear();
    }
  }
  std::erase_if(running, [&](std::size_t candidate) { return samples[candidate].empty(); });
}

bool is_over(Rounds rounds, int done, Clock::time_point start) {
  return done >= rounds.most || (done >= rounds.least && since(start) >= rounds.time);
}

/// Three standard errors of the relative gap between two medians. The noise is taken from the steps
/// between successive samples of all candidates, which neither drift nor an outlier inflates.
double uncertainty(const Indices& running, const Samples& samples) {
  std::vector<double> steps;
  for (const std::size_t candidate : running) {
    const std::vector<double>& own = samples[candidate];
    for (std::size_t i = 1; i < own.size(); ++i) steps.push_back(std::abs(own[i] / own[i - 1] - 1));
  }
  if (steps.empty()) return 0;
  // For normal noise the median step is 0.954 deviations, and a median errs by 1.253 / sqrt(n).
  const auto count = static_cast<double>(samples[running.front()].size());
  return 3 * median(steps) / 0.954 * 1.253 * std::sqrt(2 / count);
}

/// Each candidate's time as a share of its round's total, in the median round. Drift cancels in
/// that.
std::vector<double> relative_times(const Indices& running, const Samples& samples) {
  std::size_t rounds = samples[running.front()].size();
  for (const std::size_t candidate : running) rounds = std::min(rounds, samples[candidate].size());
  std::vector<double> totals(rounds);
  for (const std::size_t candidate : running) {
    for (std::size_t round = 0; round < rounds; ++round) totals[round] += samples[candidate][round];
  }
  std::vector<double> relative(samples.size(), HUGE_VAL);
  for (const std::size_t candidate : running) {
    std::vector<double> shares(rounds);
    std::transform(totals.begin(), totals.end(), samples[candidate].begin(), shares.begin(),
                   [](double total, double own) { return total > 0 ? own / total : 1; });
    relative[candidate] = median(shares);
  }
  return relative;
}

void drop_behind(Indices& running, const Samples& samples, double gap) {
  const std::vector<double> relative = relative_times(running, samples);
  const double best = *std::min_element(relative.begin(), relative.end());
  std::erase_if(running,
                [&](std::size_t candidate) { return relative[candidate] > best * (1 + gap); });
}

std::optional<std::size_t> first_of_the_tied(Indices running, const Samples& samples) {
  std::erase_if(running, [&](std::size_t candidate) { return samples[candidate].empty(); });
  if (running.empty()) return std::nullopt;
  drop_behind(running, samples,
              std::clamp(uncertainty(running, samples), narrowest_tie, widest_tie));
  return running.front();
}

}  // namespace

Samples sample_interleaved(std::size_t candidates, Rounds rounds, const TakeSample& take) {
  Samples samples(candidates);
  Indices running = all_indices(candidates);
  const Clock::time_point start = Clock::now();
  for (int round = 0; !running.empty() && !is_over(rounds, round, start); ++round) {
    run_round(running, round, samples, take);
  }
  return samples;
}

RaceOutcome race(std::size_t candidates, const TakeSample& take) {
  Samples samples = sample_interleaved(candidates, {screening_rounds, screening_rounds}, take);
  Indices running = all_indices(candidates);
  std::erase_if(running, [&](std::size_t candidate) { return samples[candidate].empty(); });
  const Clock::time_point start = Clock::now();
  for (int round = screening_rounds; !running.empty(); ++round) {
    const double doubt = uncertainty(running, samples);
    const double caution = early_caution / round;
    drop_behind(running, samples, std::max({doubt, caution, narrowest_tie}));
    const bool settled = doubt <= narrowest_tie && round >= final_rounds.most / 2;
    if (running.size() == 1 || settled || is_over(final_rounds, round, start)) break;
    run_round(running, round, samples, take);
  }
  // If the last candidates all failed, those that were dropped count again.
  const auto winner = running.empty() ? fastest(samples) : first_of_the_tied(running, samples);
  return {std::move(samples), winner};
}

std::optional<std::size_t> fastest(const Samples& samples) {
  return first_of_the_tied(all_indices(samples.size()), samples);
}

}  // namespace fmha
