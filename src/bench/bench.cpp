#include "bench/bench.hpp"

#include <algorithm>

#include "bench/dump.hpp"
#include "input/safetensors.hpp"
#include "trial/reference_prefetcher.hpp"
#include "trial/sampling.hpp"
#include "trial/wording.hpp"
#include "trial/work.hpp"

namespace fmha {
namespace {

Candidates pointers_to(std::vector<Candidate>& candidates) {
  Candidates group;
  for (Candidate& candidate : candidates) group.push_back(&candidate);
  return group;
}

class BenchRun {
 public:
  BenchRun(const Conditions& conditions, const Bench& bench, Services services)
      : conditions_(conditions),
        bench_(bench),
        services_(services),
        references_(conditions),
        runner_(conditions, services.pool, services.progress) {}

  /// `next` is the problem that will run after this one, if any.
  std::vector<Result> run(const Shape& shape, Candidate& own, const Problem* next) {
    if (!own.is_pending) return {own.result};
    if (bench_.dump) services_.progress.say(dump_kernel(*bench_.dump, own, conditions_));
    try {
      runner_.mount(references_.take(shape.problem));
    } catch (const NoMemory& error) {
      return {own.result = too_large_row(shape, conditions_, error.what())};
    }
    // The host's clock would see the next reference being computed.
    if (next != nullptr && !bench_.call_cost) references_.prepare(*next);

    std::vector<Candidate> witnesses = witnesses_for(shape, own);
    runner_.verify(own);
    cross_check(runner_, own, pointers_to(witnesses));
    std::vector<std::vector<Candidate>> baselines;
    Candidates group{&own};
    for (const auto& family : bench_.baselines) {
      if (family->runs_unasked() && !family->computes(shape.problem.op)) continue;
      group.push_back(best_of(baselines.emplace_back(baseline_candidates(shape, family))));
      if (bench_.dump && group.back()->result.status != Status::unsupported) {
        services_.progress.say(dump_kernel(*bench_.dump, *group.back(), conditions_));
      }
    }
    measure(runner_, group, bench_.sampling);
    verify_again(runner_, group);
    if (bench_.output) write_output(own);

    std::vector<Result> rows;
    for (Candidate* candidate : group) {
      if (bench_.call_cost) add_call_cost(*candidate);
      rows.push_back(candidate->result);
    }
    runner_.mount(nullptr);
    return rows;
  }

 private:
  /// Other configs whose output can vouch for the rows that the reference leaves out.
  [[nodiscard]] std::vector<Candidate> witnesses_for(const Shape& shape,
                                                     const Candidate& own) const {
    if (is_fully_checked(shape.problem)) return {};
    std::vector<Candidate> others =
        candidates_for(shape, conditions_, bench_.families, bench_.space);
    std::erase_if(others, [&](const Candidate& other) {
      return other.family == own.family && other.result.config == own.result.config;
    });
    // Another family is the less likely to share a mistake.
    std::stable_partition(others.begin(), others.end(),
                          [&](const Candidate& other) { return other.family != own.family; });
    return others;
  }

  /// One at least.
  [[nodiscard]] std::vector<Candidate> baseline_candidates(
      const Shape& shape, const std::shared_ptr<const Family>& family) const {
    if (std::optional<Result> refusal = refusal_of(shape, conditions_, {family})) {
      refusal->kernel = family->name();
      refusal->baseline = true;
      return {Candidate{family, *refusal}};
    }
    std::vector<Candidate> candidates = candidates_for(shape, conditions_, {family}, bench_.space);
    if (candidates.empty()) candidates = {make_candidate(shape, conditions_, family, {})};
    for (const Candidate& candidate : candidates) {
      if (candidate.is_pending) start_compiling(candidate, conditions_, services_.pool);
    }
    return candidates;
  }

  /// A baseline is tuned too, so that it runs at its best.
  Candidate* best_of(std::vector<Candidate>& candidates) {
    if (candidates.size() == 1) return &candidates.front();
    Candidates group = pointers_to(candidates);
    for (Candidate* candidate : group) {
      if (candidate->is_pending) verify_and_sample(runner_, *candidate);
    }
    const Candidate* const best = best_so_far(group);
    if (best == nullptr) return &candidates.front();
    std::erase_if(group, [&](const Candidate* candidate) {
      return !candidate->is_ok() || !is_close_to(*candidate, best->timing().median_us);
    });
    Candidate* const winner = race_among(runner_, group);
    return winner != nullptr ? winner : &candidates.front();
  }

  void write_output(Candidate& candidate) {
    std::optional<std::vector<std::string>> outputs = runner_.outputs(candidate);
    if (!outputs || !bench_.output) return;
    std::vector<std::byte*> data;
    for (std::string& bytes : *outputs) data.push_back(reinterpret_cast<std::byte*>(bytes.data()));
    write_output_tensors(*bench_.output, tensors_of(candidate.result.shape.problem), data);
  }

  void add_call_cost(Candidate& candidate) {
    std::optional<CallCost> cost = runner_.call_cost(candidate);
    if (cost) cost->kernel_us = candidate.timing().median_us;
    candidate.result.call_cost = cost;
  }

  const Conditions& conditions_;
  const Bench& bench_;
  Services services_;
  ReferencePrefetcher references_;
  TrialRunner runner_;
};

}  // namespace

std::vector<Result> run_bench(std::span<const Shape> shapes, const Conditions& conditions,
                              const Bench& bench, Services services) {
  BenchRun run(conditions, bench, services);
  std::vector<BenchChoice> choices;
  for (const Shape& shape : shapes) {
    choices.push_back(
        choose_candidate(shape, conditions, bench.families, bench.config, &services.store));
    const Candidate& candidate = choices.back().candidate;
    if (candidate.is_pending) start_compiling(candidate, conditions, services.pool);
    services.progress.expect(1, work_of(shape.problem));
  }

  std::vector<Result> results;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    auto& [candidate, source] = choices[i];
    const bool has_next = i + 1 < shapes.size() && choices[i + 1].candidate.is_pending;
    const std::vector<Result> rows =
        run.run(shapes[i], candidate, has_next ? &shapes[i + 1].problem : nullptr);
    services.store.save(rows);
    services.progress.advance(work_of(shapes[i].problem));
    services.progress.finish_shape(describe_outcome(candidate.result) +
                                   (candidate.is_ok() ? "; config: " + source : ""));
    results.insert(results.end(), rows.begin(), rows.end());
  }
  return results;
}

}  // namespace fmha
