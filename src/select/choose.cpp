#include "select/choose.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "input/results.hpp"
#include "problem/embedded.hpp"

namespace fmha {

std::span<const EmbeddedFile> shipped_result_files();

namespace {

using Lookup = std::function<std::optional<Match>(const Query&)>;
using Filter = std::function<bool(const Result&)>;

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

Families candidates_for(const Task& task, Families families) {
  std::erase_if(families, [&](const auto& family) {
    return family->is_baseline() || family->device_kind() != task.device.kind ||
           family->unsupported(task);
  });
  if (families.empty()) throw std::invalid_argument("no kernel family supports the problem");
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

/// The problem, then those that differ from it in what has little bearing on the best config.
std::vector<Problem> lookalikes(const Problem& problem) {
  std::vector<Problem> problems{problem};
  Problem plain = problem;
  plain.lse = false;
  plain.seqlens_q.clear();
  plain.seqlens_k.clear();
  plain.page_size.reset();
  if (plain != problem) problems.push_back(plain);
  for (Problem other : std::vector(problems)) {
    if (!other.scale) continue;
    other.scale.reset();
    problems.push_back(other);
  }
  for (Problem other : std::vector(problems)) {
    other.layout = other.layout == Layout::bhsd ? Layout::bshd : Layout::bhsd;
    problems.push_back(other);
  }
  return problems;
}

/// Looks among stored winners for one that suits a task.
class Search {
 public:
  Search(const Task& task, const Families& families, CacheMode cache, LoadMode load)
      : task_(task), families_(candidates_for(task, families)), cache_(cache), load_(load) {}

  [[nodiscard]] std::shared_ptr<const Family> family_of(const Result& winner) const {
    const auto found = std::find_if(families_.begin(), families_.end(),
                                    [&](const auto& one) { return one->name() == winner.kernel; });
    return found != families_.end() ? *found : nullptr;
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

  /// The nearest winner, among the candidate families, that passes `accept`.
  [[nodiscard]] std::optional<Result> find(const DeviceId& device, const Lookup& lookup,
                                           const Filter& accept) const {
    std::optional<Result> nearest;
    for (const Problem& problem : lookalikes(task_.problem)) {
      const Query query{.device = device, .problem = problem, .cache = cache_, .load = load_};
      const std::optional<Match> match = find_match(accepted(query, lookup, accept), query);
      if (match && match->kind == MatchKind::exact) return match->result;
      if (match && !nearest) nearest = match->result;
    }
    return nearest;
  }

 private:
  /// The overall winner, then each family's from the fastest, less those that are refused.
  [[nodiscard]] std::vector<Result> accepted(const Query& query, const Lookup& lookup,
                                             const Filter& accept) const {
    std::vector<Result> winners;
    const auto add = [&](const std::optional<std::string>& family) {
      Query narrowed = query;
      narrowed.family = family;
      const std::optional<Match> match = lookup(narrowed);
      if (match && family_of(match->result) && accept(match->result)) {
        winners.push_back(match->result);
      }
    };
    add(std::nullopt);
    const auto overall = std::ssize(winners);
    for (const auto& family : families_) add(family->name());
    std::stable_sort(winners.begin() + overall, winners.end(), [](const auto& a, const auto& b) {
      return a.timing.value_or(Timing{}).median_us < b.timing.value_or(Timing{}).median_us;
    });
    return winners;
  }

  Task task_;
  Families families_;
  CacheMode cache_;
  LoadMode load_;
};

}  // namespace

Choice choose_config(const Task& task, const Families& families, const Store* store,
                     CacheMode cache, LoadMode load) {
  return choose_config(task, families, store, cache, load, shipped_results);
}

Choice choose_config(const Task& task, const Families& families, const Store* store,
                     CacheMode cache, LoadMode load, const ShippedResults& load_shipped) {
  const Search search(task, families, cache, load);
  std::string remark;
  std::string absent;

  if (store != nullptr) {
    const auto usable = [&](const Result& winner) {
      if (!search.is_current(winner)) {
        remark = " (a tuned config is stale; run fmha-tune again)";
        return false;
      }
      if (search.config_of(winner)) return true;
      remark = " (a tuned config does not fit this shape)";
      return false;
    };
    const auto lookup = [&](const Query& query) { return store->find(query); };
    const std::optional<Match> overall =
        lookup({.device = task.device.id, .problem = task.problem, .cache = cache, .load = load});
    const bool wants_user = overall && overall->result.kernel.starts_with(user_prefix) &&
                            !search.family_of(overall->result);
    if (wants_user) absent = " (the winner, " + overall->result.kernel + ", is not loaded)";
    if (const auto winner = search.find(task.device.id, lookup, usable)) {
      const bool same_tools = winner->compiler == search.family_of(*winner)->compiler() &&
                              winner->driver == task.device.driver;
      const std::string source =
          winner->shape.problem == task.problem ? "tuned" : "tuned for a nearby shape";
      return search.choice_of(
          *winner, source + (same_tools ? "" : " (with another compiler or driver)") + absent);
    }
  }

  const std::span<const Result> shipped = load_shipped();
  // A user can tune again, but cannot renew what is shipped, so that outlives edits to a kernel.
  if (const auto winner = search.find(
          shipped_stand_in(task.device.id, shipped),
          [&](const Query& query) { return find_match(shipped, query); },
          [&](const Result& candidate) { return search.config_of(candidate).has_value(); })) {
    if (!search.is_current(*winner)) remark += " (from an earlier version of the kernel)";
    return search.choice_of(*winner, "shipped" + remark + absent);
  }

  Choice choice = default_choice(task, families);
  choice.source += remark + absent;
  return choice;
}

Choice default_choice(const Task& task, const Families& families) {
  const auto family = candidates_for(task, families).front();
  return {family, family->complete(task, {}), "default"};
}

}  // namespace fmha
