#include "tune/sampling.hpp"

#include <algorithm>

namespace fmha {
namespace {

constexpr Rounds screening{.least = 1, .most = 3, .time = Seconds(0.02)};

TakeSample sampler(Rig& rig, const Field& field) {
  return [&](std::size_t index) { return rig.sample_us(*field[index]); };
}

/// A time is meant for each entry.
Rounds for_all(Rounds rounds, const Field& field) {
  rounds.time *= static_cast<double>(field.size());
  return rounds;
}

}  // namespace

void measure(Rig& rig, const Field& field, Rounds rounds) {
  rig.record(field, sample_interleaved(field.size(), for_all(rounds, field), sampler(rig, field)));
}

void measure(Rig& rig, const Field& field, const FixedSampling& sampling) {
  std::ignore =
      sample_interleaved(field.size(), for_all(sampling.warmup, field), [&](std::size_t index) {
        return rig.warm_up(*field[index]) ? std::optional(0.0) : std::nullopt;
      });
  measure(rig, field, sampling.repeat);
}

void screen(Rig& rig, Entry& entry) {
  if (!rig.verify(entry)) return;
  rig.progress().during(Phase::selecting, [&] { measure(rig, {&entry}, screening); });
}

Entry* race_among(Rig& rig, const Field& field) {
  if (field.size() < 2) return best_so_far(field);
  const RaceOutcome outcome = race(field.size(), sampler(rig, field));
  rig.record(field, outcome.samples);
  return outcome.winner && field[*outcome.winner]->is_ok() ? field[*outcome.winner]
                                                           : best_so_far(field);
}

Entry* best_so_far(const Field& field) {
  Samples medians(field.size());
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i]->is_ok()) medians[i] = {field[i]->timing().median_us};
  }
  const std::optional<std::size_t> best = fastest(medians);
  return best ? field[*best] : nullptr;
}

bool is_in_reach(const Entry& entry, double best_us) {
  // Other work can only slow a sample down, so an entry is judged by its best.
  constexpr double doubt_in_one_sample = 0.25;
  const Timing timing = entry.timing();
  const int samples = std::clamp(timing.samples, 1, screening.most);
  return timing.min_us <= best_us * (1 + doubt_in_one_sample / samples);
}

void cross_check(Rig& rig, Entry& entry, const Field& others) {
  for (Entry* other : others) {
    if (entry.result.coverage != Coverage::sampled) return;
    if (other == &entry || other->has_failed() || !rig.verify(*other)) continue;
    if (entry.result.coverage == Coverage::sampled) rig.verify(entry);
    entry.is_unsaved = true;
  }
}

}  // namespace fmha
