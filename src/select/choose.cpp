#include "select/choose.hpp"

#include <algorithm>
#include <stdexcept>

#include "input/results.hpp"
#include "problem/embedded.hpp"

namespace fmha {

std::span<const EmbeddedFile> shipped_result_files();

namespace {

std::span<const Result> shipped_results() {
  static const std::vector<Result> parsed = [] {
    std::vector<Result> all;
    for (const EmbeddedFile& file : shipped_result_files()) {
      const std::vector<Result> results = parse_results(file.text, std::string(file.name));
      all.insert(all.end(), results.begin(), results.end());
    }
    return all;
  }();
  return parsed;
}

Families able_families(const Task& task, Families families) {
  std::erase_if(families, [&](const auto& family) {
    return family->is_baseline() || !family->runs_on(task.device.kind) || family->unsupported(task);
  });
  if (families.empty()) throw std::invalid_argument("no kernel family supports the problem");
  std::stable_partition(families.begin(), families.end(),
                        [&](const auto& one) { return one->suits_any_lengths(task); });
  return families;
}

/// The device itself if configs are shipped for it, else one with the same multiprocessors, as an
/// H100 has with an H200.
DeviceId shipped_stand_in(const DeviceId& device, std::span<const Result> shipped) {
  const DeviceId* sibling = nullptr;
  for (const Result& result : shipped) {
    if (result.device == device) return device;
    if (result.device.arch == device.arch && result.device.units == device.units) {
      sibling = &result.device;
    }
  }
  return sibling != nullptr ? *sibling : device;
}

/// Tells which stored winners suit a task.
class Suitability {
 public:
  Suitability(const Task& task, const Families& families)
      : task_(task), families_(able_families(task, families)) {}

  [[nodiscard]] std::shared_ptr<const Family> family_of(const Result& winner) const {
    // Another family would give other bits, or be slow on lengths other than those it won on.
    const bool is_first_only =
        task_.problem.deterministic ||
        (families_.front()->suits_any_lengths(task_) && winner.shape.problem != task_.problem &&
         !winner.kernel.starts_with(user_prefix));
    const auto end = is_first_only ? families_.begin() + 1 : families_.end();
    const auto found = std::find_if(families_.begin(), end,
                                    [&](const auto& one) { return one->name() == winner.kernel; });
    return found != end ? *found : nullptr;
  }

  [[nodiscard]] bool is_current(const Result& winner) const {
    return winner.source_hash == family_of(winner)->source_hash();
  }

  /// What the task would run of a winner; nothing if that does not fit it.
  [[nodiscard]] std::optional<Config> config_of(const Result& winner) const {
    const auto family = family_of(winner);
    const std::vector<std::string> parameters = family->parameters();
    for (const auto& [name, value] : winner.config) {
      if (std::count(parameters.begin(), parameters.end(), name) == 0) return std::nullopt;
    }
    const Problem& tuned = winner.shape.problem;
    const std::optional<Config> kept =
        tuned == task_.problem ? winner.config : family->carry_over(task_, tuned, winner.config);
    if (!kept) return std::nullopt;
    const Config config = family->complete(task_, *kept);
    return family->infeasible(task_, config) ? std::nullopt : std::optional(config);
  }

  [[nodiscard]] Choice choice_of(const Result& winner, std::string source) const {
    return {family_of(winner), config_of(winner).value_or(Config{}), std::move(source)};
  }

 private:
  Task task_;
  Families families_;
};

}  // namespace

Choice choose_config(const Task& task, const Families& families, const Store* store,
                     CacheMode cache, LoadMode load) {
  return choose_config(task, families, store, cache, load, shipped_results);
}

Choice choose_config(const Task& task, const Families& families, const Store* store,
                     CacheMode cache, LoadMode load, const ShippedResults& load_shipped) {
  const Suitability suits(task, families);
  Query query{.device = task.device.id, .problem = task.problem, .cache = cache, .load = load};
  std::string remark;
  std::string absent;

  if (store != nullptr) {
    const std::optional<Match> overall = store->find(query);
    if (overall && overall->result.kernel.starts_with(user_prefix) &&
        !suits.family_of(overall->result)) {
      absent = " (the winner, " + overall->result.kernel + ", is not loaded)";
    }
    query.takes_fallback = true;
    query.accepts = [&](const Result& winner) {
      if (!suits.family_of(winner)) return false;
      if (suits.is_current(winner) && suits.config_of(winner)) return true;
      remark = suits.is_current(winner) ? " (a tuned config does not fit this shape)"
                                        : " (a tuned config is stale; run fmha-tune again)";
      return false;
    };
    if (const std::optional<Match> match = store->find(query)) {
      const Result& winner = match->result;
      const bool same_tools = winner.compiler == suits.family_of(winner)->compiler() &&
                              winner.driver == task.device.driver;
      const std::string source =
          match->kind == MatchKind::exact ? "tuned" : "tuned for a nearby shape";
      return suits.choice_of(
          winner, source + (same_tools ? "" : " (with another compiler or driver)") + absent);
    }
  }

  const std::span<const Result> shipped = load_shipped();
  query.device = shipped_stand_in(task.device.id, shipped);
  query.takes_fallback = true;
  // A user can tune again, but cannot renew what is shipped, so that outlives edits to a kernel.
  query.accepts = [&](const Result& winner) {
    return suits.family_of(winner) && suits.config_of(winner);
  };
  if (const std::optional<Match> match = find_match(shipped, query)) {
    if (!suits.is_current(match->result)) remark += " (from an earlier version of the kernel)";
    return suits.choice_of(match->result, "shipped" + remark + absent);
  }

  Choice choice = default_choice(task, families);
  choice.source += remark + absent;
  return choice;
}

Choice default_choice(const Task& task, const Families& families) {
  const auto family = able_families(task, families).front();
  return {family, family->complete(task, {}), "default"};
}

}  // namespace fmha
