#include "tune/bench.hpp"

#include <algorithm>

#include "input/safetensors.hpp"
#include "tune/dump.hpp"
#include "tune/fixture_supply.hpp"
#include "tune/sampling.hpp"
#include "tune/shard.hpp"
#include "tune/wording.hpp"

namespace fmha {
namespace {

Field pointers_to(std::vector<Entry>& entries) {
  Field field;
  for (Entry& entry : entries) field.push_back(&entry);
  return field;
}

class BenchRun {
 public:
  BenchRun(const Conditions& conditions, const Bench& bench, Services services)
      : conditions_(conditions),
        bench_(bench),
        services_(services),
        supply_(conditions),
        rig_(conditions, services.pool, services.progress) {}

  /// `next` is the problem that will run after this one, if any.
  std::vector<Result> run(const Shape& shape, Entry& own, const Problem* next) {
    if (!own.is_pending) return {own.result};
    if (bench_.dump) services_.progress.say(dump_kernel(*bench_.dump, own, conditions_));
    rig_.mount(supply_.take(shape.problem));
    // The host's clock would see the next reference being computed.
    if (next != nullptr && !bench_.call_cost) supply_.prepare(*next);

    std::vector<Entry> witnesses = witnesses_for(shape, own);
    rig_.verify(own);
    cross_check(rig_, own, pointers_to(witnesses));
    std::vector<std::vector<Entry>> baselines;
    Field field{&own};
    for (const auto& family : bench_.baselines) {
      if (family->runs_unasked() && !family->computes(shape.problem.op)) continue;
      field.push_back(best_of(baselines.emplace_back(baseline_entries(shape, family))));
      if (bench_.dump && field.back()->result.status != Status::unsupported) {
        services_.progress.say(dump_kernel(*bench_.dump, *field.back(), conditions_));
      }
    }
    measure(rig_, field, bench_.sampling);
    if (bench_.output) write_output(own);

    std::vector<Result> rows;
    for (Entry* entry : field) {
      if (bench_.call_cost) add_call_cost(*entry);
      rows.push_back(entry->result);
    }
    rig_.mount(nullptr);
    return rows;
  }

 private:
  /// Other configs whose output can vouch for the rows that the reference leaves out.
  [[nodiscard]] std::vector<Entry> witnesses_for(const Shape& shape, const Entry& own) const {
    if (is_fully_checked(shape.problem)) return {};
    std::vector<Entry> others = entries_for(shape, conditions_, bench_.families, bench_.space);
    std::erase_if(others, [&](const Entry& other) {
      return other.family == own.family && other.result.config == own.result.config;
    });
    // Another family is the less likely to share a mistake.
    std::stable_partition(others.begin(), others.end(),
                          [&](const Entry& other) { return other.family != own.family; });
    return others;
  }

  /// One at least.
  [[nodiscard]] std::vector<Entry> baseline_entries(
      const Shape& shape, const std::shared_ptr<const Family>& family) const {
    if (std::optional<Result> refusal = refusal_of(shape, conditions_, {family})) {
      refusal->kernel = family->name();
      refusal->baseline = true;
      return {Entry{family, *refusal}};
    }
    std::vector<Entry> entries = entries_for(shape, conditions_, {family}, bench_.space);
    if (entries.empty()) entries = {make_entry(shape, conditions_, family, {})};
    for (const Entry& entry : entries) {
      if (entry.is_pending) start_compiling(entry, conditions_, services_.pool);
    }
    return entries;
  }

  /// A baseline is tuned too, so that it runs at its best.
  Entry* best_of(std::vector<Entry>& entries) {
    if (entries.size() == 1) return &entries.front();
    Field field = pointers_to(entries);
    for (Entry* entry : field) {
      if (entry->is_pending) screen(rig_, *entry);
    }
    const Entry* const best = best_so_far(field);
    if (best == nullptr) return &entries.front();
    std::erase_if(field, [&](const Entry* entry) {
      return !entry->is_ok() || !is_in_reach(*entry, best->timing().median_us);
    });
    Entry* const winner = race_among(rig_, field);
    return winner != nullptr ? winner : &entries.front();
  }

  void write_output(Entry& entry) {
    std::optional<std::vector<std::string>> outputs = rig_.outputs(entry);
    if (!outputs || !bench_.output) return;
    std::vector<std::byte*> data;
    for (std::string& bytes : *outputs) data.push_back(reinterpret_cast<std::byte*>(bytes.data()));
    write_output_tensors(*bench_.output, tensors_of(entry.result.shape.problem), data);
  }

  void add_call_cost(Entry& entry) {
    std::optional<CallCost> cost = rig_.call_cost(entry);
    if (cost) cost->kernel_us = entry.timing().median_us;
    entry.result.call_cost = cost;
  }

  const Conditions& conditions_;
  const Bench& bench_;
  Services services_;
  FixtureSupply supply_;
  Rig rig_;
};

}  // namespace

std::vector<Result> run_bench(std::span<const Shape> shapes, const Conditions& conditions,
                              const Bench& bench, Services services) {
  BenchRun run(conditions, bench, services);
  std::vector<Contender> contenders;
  for (const Shape& shape : shapes) {
    contenders.push_back(
        choose_contender(shape, conditions, bench.families, bench.config, &services.store));
    const Entry& entry = contenders.back().entry;
    if (entry.is_pending) start_compiling(entry, conditions, services.pool);
    services.progress.expect(1, work_of(shape.problem));
  }

  std::vector<Result> results;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    auto& [entry, source] = contenders[i];
    const bool has_next = i + 1 < shapes.size() && contenders[i + 1].entry.is_pending;
    const std::vector<Result> rows =
        run.run(shapes[i], entry, has_next ? &shapes[i + 1].problem : nullptr);
    services.store.save(rows);
    services.progress.advance(work_of(shapes[i].problem));
    services.progress.finish_shape(describe_outcome(entry.result) +
                                   (entry.is_ok() ? "; config: " + source : ""));
    results.insert(results.end(), rows.begin(), rows.end());
  }
  return results;
}

}  // namespace fmha
