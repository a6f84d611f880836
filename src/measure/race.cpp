#include "measure/race.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "measure/statistics.hpp"

namespace fmha {
namespace {

using Field = std::vector<std::size_t>;

constexpr int screening_rounds = 3;
constexpr Rounds final_rounds{.least = 5, .most = 24, .time = Seconds(3)};

// These are fractions of the leader's time.
/// A smaller gap is a tie, however sure it is.
constexpr double narrowest_tie = 0.003;
/// A larger gap is no tie, however noisy the samples: the better median is then the better bet.
constexpr double widest_tie = 0.03;
/// A few samples can agree by chance, so a gap must also exceed this over their number.
constexpr double early_caution = 0.06;

Field everyone(std::size_t contenders) {
  Field field(contenders);
  std::iota(field.begin(), field.end(), 0);
  return field;
}

/// Starts one place further on each round, so that nobody always follows the same neighbour's
/// pause.
void run_round(Field& field, int round, Samples& samples, const TakeSample& take) {
  for (std::size_t place = 0; place < field.size(); ++place) {
    const std::size_t contender = field[(place + round) % field.size()];
    if (const std::optional<double> time_us = take(contender)) {
      samples[contender].push_back(*time_us);
    } else {
      samples[contender].clear();
    }
  }
  std::erase_if(field, [&](std::size_t contender) { return samples[contender].empty(); });
}

bool is_over(Rounds rounds, int done, Clock::time_point start) {
  return done >= rounds.most || (done >= rounds.least && since(start) >= rounds.time);
}

/// Three standard errors of the relative gap between two medians. The noise is taken from the steps
/// between successive samples of the whole field, which neither drift nor an outlier inflates.
double uncertainty(const Field& field, const Samples& samples) {
  std::vector<double> steps;
  for (const std::size_t contender : field) {
    const std::vector<double>& own = samples[contender];
    for (std::size_t i = 1; i < own.size(); ++i) steps.push_back(std::abs(own[i] / own[i - 1] - 1));
  }
  if (steps.empty()) return 0;
  // For normal noise the median step is 0.954 deviations, and a median errs by 1.253 / sqrt(n).
  const auto count = static_cast<double>(samples[field.front()].size());
  return 3 * median(steps) / 0.954 * 1.253 * std::sqrt(2 / count);
}

/// Each contender's time as a share of its round's total, in the median round. Drift cancels in
/// that.
std::vector<double> standings(const Field& field, const Samples& samples) {
  std::size_t rounds = samples[field.front()].size();
  for (const std::size_t contender : field) rounds = std::min(rounds, samples[contender].size());
  std::vector<double> totals(rounds);
  for (const std::size_t contender : field) {
    for (std::size_t round = 0; round < rounds; ++round) totals[round] += samples[contender][round];
  }
  std::vector<double> standing(samples.size(), HUGE_VAL);
  for (const std::size_t contender : field) {
    std::vector<double> shares(rounds);
    std::transform(totals.begin(), totals.end(), samples[contender].begin(), shares.begin(),
                   [](double total, double own) { return total > 0 ? own / total : 1; });
    standing[contender] = median(shares);
  }
  return standing;
}

void drop_behind(Field& field, const Samples& samples, double gap) {
  const std::vector<double> standing = standings(field, samples);
  const double best = *std::min_element(standing.begin(), standing.end());
  std::erase_if(field,
                [&](std::size_t contender) { return standing[contender] > best * (1 + gap); });
}

std::optional<std::size_t> first_of_the_tied(Field field, const Samples& samples) {
  std::erase_if(field, [&](std::size_t contender) { return samples[contender].empty(); });
  if (field.empty()) return std::nullopt;
  drop_behind(field, samples, std::clamp(uncertainty(field, samples), narrowest_tie, widest_tie));
  return field.front();
}

}  // namespace

Samples sample_interleaved(std::size_t contenders, Rounds rounds, const TakeSample& take) {
  Samples samples(contenders);
  Field field = everyone(contenders);
  const Clock::time_point start = Clock::now();
  for (int round = 0; !field.empty() && !is_over(rounds, round, start); ++round) {
    run_round(field, round, samples, take);
  }
  return samples;
}

RaceOutcome race(std::size_t contenders, const TakeSample& take) {
  Samples samples = sample_interleaved(contenders, {screening_rounds, screening_rounds}, take);
  Field field = everyone(contenders);
  std::erase_if(field, [&](std::size_t contender) { return samples[contender].empty(); });
  const Clock::time_point start = Clock::now();
  for (int round = screening_rounds; !field.empty(); ++round) {
    const double doubt = uncertainty(field, samples);
    const double caution = early_caution / round;
    drop_behind(field, samples, std::max({doubt, caution, narrowest_tie}));
    const bool settled = doubt <= narrowest_tie && round >= final_rounds.most / 2;
    if (field.size() == 1 || settled || is_over(final_rounds, round, start)) break;
    run_round(field, round, samples, take);
  }
  // If the finalists all failed, those that they outran are in the running again.
  const auto winner = field.empty() ? fastest(samples) : first_of_the_tied(field, samples);
  return {std::move(samples), winner};
}

std::optional<std::size_t> fastest(const Samples& samples) {
  return first_of_the_tied(everyone(samples.size()), samples);
}

}  // namespace fmha
