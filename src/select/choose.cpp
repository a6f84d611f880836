#include "select/choose.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "device/fitted_defaults.hpp"
#include "input/results.hpp"
#include "problem/embedded.hpp"
#include "problem/keys.hpp"
#include "problem/sizes.hpp"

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

const FittedDefaults* fitted(const Family& family) {
  return dynamic_cast<const FittedDefaults*>(&family);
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

/// The device itself if configs are shipped for it under this load, else one with the same
/// multiprocessors, as an H100 has with an H200.
DeviceId shipped_stand_in(const DeviceId& device, LoadMode load, std::span<const Result> shipped) {
  const DeviceId* sibling = nullptr;
  for (const Result& result : shipped) {
    if (result.load != load) continue;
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

  /// Whether the default of the winner's family is a better guess for the task.
  [[nodiscard]] bool is_outdone_by_default(const Result& winner) const {
    const auto family = family_of(winner);
    return fitted(*family) != nullptr &&
           sizes_of(winner.shape.problem) != sizes_of(task_.problem) &&
           !family->suits_any_lengths(task_);
  }

  [[nodiscard]] Choice default_choice() const {
    const auto yields = [&](const auto& one) {
      return fitted(*one) != nullptr && fitted(*one)->yields(task_);
    };
    const auto family = *std::find_if_not(families_.begin(), families_.end() - 1, yields);
    return {family, family->complete(task_, {}), "default"};
  }

 private:
  Task task_;
  Families families_;
};

using Accepts = std::function<bool(const Result&)>;
/// Finds the task's match, fall-backs included, among the winners that are accepted.
using Finder = std::function<std::optional<Match>(const Accepts&)>;

Query query_for(const Task& task, CacheMode cache, LoadMode load) {
  return {.device = task.device.id,
          .problem = task.problem,
          .cache = cache,
          .load = load,
          .takes_fallback = true};
}

Choice choose_among(const Task& task, const Families& families, const Finder& find_tuned,
                    const Finder& find_shipped) {
  const Suitability suits(task, families);
  std::string remark;
  std::string absent;

  const std::optional<Match> overall = find_tuned(nullptr);
  if (overall && overall->kind != MatchKind::fallback &&
      overall->result.kernel.starts_with(user_prefix) && !suits.family_of(overall->result)) {
    absent = " (the winner, " + overall->result.kernel + ", is not loaded)";
  }
  const auto is_usable = [&](const Result& winner) {
    if (!suits.family_of(winner)) return false;
    if (suits.is_current(winner) && suits.config_of(winner)) return true;
    remark = suits.is_current(winner) ? " (a tuned config does not fit this shape)"
                                      : " (a tuned config is stale; run fmha-tune again)";
    return false;
  };
  if (const std::optional<Match> match = find_tuned(is_usable)) {
    const Result& winner = match->result;
    const bool same_tools = winner.compiler == suits.family_of(winner)->compiler() &&
                            winner.driver == task.device.driver;
    const std::string source =
        match->kind == MatchKind::exact ? "tuned" : "tuned for a nearby shape";
    return suits.choice_of(
        winner, source + (same_tools ? "" : " (with another compiler or driver)") + absent);
  }

  // A user can tune again, but cannot renew what is shipped, so that outlives edits to a kernel.
  const auto fits = [&](const Result& winner) {
    return suits.family_of(winner) && !suits.is_outdone_by_default(winner) &&
           suits.config_of(winner);
  };
  if (const std::optional<Match> match = find_shipped(fits)) {
    if (!suits.is_current(match->result)) remark += " (from an earlier version of the kernel)";
    return suits.choice_of(match->result, "shipped" + remark + absent);
  }

  Choice choice = suits.default_choice();
  choice.source += remark + absent;
  return choice;
}

}  // namespace

Choice choose_config(const Task& task, const Families& families, const Store* store,
                     CacheMode cache, LoadMode load) {
  return choose_config(task, families, store, cache, load, shipped_results);
}

Choice choose_config(const Task& task, const Families& families, const Store* store,
                     CacheMode cache, LoadMode load, const ShippedResults& load_shipped) {
  Query query = query_for(task, cache, load);
  const auto find_tuned = [&](const Accepts& accepts) {
    query.accepts = accepts;
    return store != nullptr ? store->find(query) : std::nullopt;
  };
  const auto find_shipped = [&](const Accepts& accepts) {
    const std::span<const Result> shipped = load_shipped();
    query.device = shipped_stand_in(task.device.id, load, shipped);
    query.accepts = accepts;
    return find_match(shipped, query);
  };
  return choose_among(task, families, find_tuned, find_shipped);
}

/// A neighborhood whose winners have all been read.
class Chooser::Winners {
 public:
  Winners(Query query, std::vector<Neighbor> neighbors) {
    std::erase_if(neighbors, [](const Neighbor& one) { return one.winners.empty(); });
    for (const Neighbor& neighbor : neighbors) {
      const Problem& p = neighbor.winners.front().shape.problem;
      sizes_.insert({p.batch, p.seqlen_q, p.seqlen_k});
    }
    query.accepts = [this](const Result& winner) { return !accepts_ || accepts_(winner); };
    neighborhood_ = std::make_unique<Neighborhood>(nullptr, std::move(query), std::move(neighbors));
  }

  [[nodiscard]] Finder finder(const Problem& problem) {
    return [this, &problem](const Accepts& accepts) {
      accepts_ = accepts;
      return sizes_.empty() ? std::nullopt : neighborhood_->match(problem);
    };
  }

  [[nodiscard]] bool has(const std::array<std::int64_t, 3>& sizes) const {
    return sizes_.contains(sizes);
  }

 private:
  std::set<std::array<std::int64_t, 3>> sizes_;
  Accepts accepts_;
  std::unique_ptr<Neighborhood> neighborhood_;
};

Chooser::Chooser(const Task& task, const Store* store, CacheMode cache, LoadMode load) {
  Query query = query_for(task, cache, load);
  std::vector<Neighbor> tuned;
  if (store != nullptr) {
    tuned = store->neighbors(query);
    for (Neighbor& one : tuned) {
      one.winners =
          store->winners({task.device.id, parse_problem_key(one.problem_key), one.cache, load});
    }
  }
  tuned_ = std::make_unique<Winners>(query, std::move(tuned));
  query.device = shipped_stand_in(task.device.id, load, shipped_results());
  shipped_ = std::make_unique<Winners>(query, neighbors_among(shipped_results(), query));
}

Chooser::~Chooser() = default;

Choice Chooser::choose(const Task& task, const Families& families) {
  return choose_among(task, families, tuned_->finder(task.problem), shipped_->finder(task.problem));
}

bool Chooser::has_winner(std::int64_t batch, std::int64_t seqlen_q, std::int64_t seqlen_k) const {
  return tuned_->has({batch, seqlen_q, seqlen_k}) || shipped_->has({batch, seqlen_q, seqlen_k});
}

Choice default_choice(const Task& task, const Families& families) {
  return Suitability(task, families).default_choice();
}

}  // namespace fmha
