#include "tune/tournament.hpp"

#include <algorithm>

#include "problem/sizes.hpp"
#include "tune/sampling.hpp"

namespace fmha {
namespace {

constexpr Rounds winner_rounds{.least = 5, .most = 20, .time = Seconds(1)};

/// Stored with a winner, so that a lookup needs no kernel code to tell which sizes it can run.
Config size_limits_of(const Entry& entry, const DeviceInfo& device) {
  return find_size_limits(entry.result.shape.problem, [&](const Problem& problem) {
    const Task task{problem, device};
    return !entry.family->unsupported(task) && !entry.family->infeasible(task, entry.result.config);
  });
}

template <typename Predicate>
Field select(std::vector<Entry>& entries, const Predicate& is_wanted) {
  Field field;
  for (Entry& entry : entries) {
    if (is_wanted(entry)) field.push_back(&entry);
  }
  return field;
}

void make_leader(Entry* leader, const Field& family) {
  for (Entry* entry : family) entry->is_leader = entry == leader;
}

/// The status of a shape's row when it has no winner: a wrong result says more than a misfit.
const Result& most_telling(const std::vector<Result>& rows) {
  constexpr std::array order{Status::wrong_result, Status::crashed, Status::timeout,
                             Status::compile_error, Status::skipped};
  const auto rank = [&](const Result& row) {
    return std::find(order.begin(), order.end(), row.status);
  };
  return *std::min_element(rows.begin(), rows.end(),
                           [&](const Result& a, const Result& b) { return rank(a) < rank(b); });
}

}  // namespace

Field Tournament::pending() {
  return select(plan_.entries, [](const Entry& entry) { return entry.is_pending; });
}

Field Tournament::leaders() {
  return select(plan_.entries, [](const Entry& entry) { return entry.is_leader; });
}

bool Tournament::has_verified_entry() const {
  return std::any_of(plan_.entries.begin(), plan_.entries.end(),
                     [](const Entry& entry) { return entry.is_ok(); });
}

bool Tournament::is_settled() {
  const std::vector<Field> families = plan_.by_family();
  return pending().empty() && std::all_of(families.begin(), families.end(), [&](const Field& own) {
           return finalists_of(own).empty();
         });
}

Field Tournament::likeliest_first(const DeviceInfo& device) {
  Field field = pending();
  std::stable_partition(field.begin(), field.end(), [&](const Entry* entry) {
    return entry->result.config == entry->family->complete({plan_.contest.problem, device}, {});
  });
  return field;
}

void Tournament::try_entry(Rig& rig, Entry& entry) {
  if (!search_.fixed) {
    screen(rig, entry);
  } else if (rig.verify(entry)) {
    rig.progress().during(Phase::selecting, [&] { measure(rig, {&entry}, *search_.fixed); });
  }
  save_changes(false);
}

/// Who must still race for a family's title; nobody, if it is settled. A winner is measured after
/// its rivals, so a row that is older has lost to it already. A winner that was named when time ran
/// out has too few samples, and has beaten nobody.
Field Tournament::finalists_of(const Field& family) const {
  const Entry* const best = best_so_far(family);
  if (best == nullptr) return {};
  const int enough = std::min(search_.fixed ? search_.fixed->repeat.least : winner_rounds.least,
                              winner_rounds.least);
  const auto champion = std::find_if(family.begin(), family.end(), [&](const Entry* entry) {
    return entry->is_leader && !entry->is_new && entry->timing().samples >= enough;
  });
  Field field = family;
  std::erase_if(field, [&](const Entry* entry) {
    if (champion != family.end() && entry == *champion) return false;
    const bool has_lost = champion != family.end() && !entry->is_new &&
                          entry->result.measured_at <= (*champion)->result.measured_at;
    return !entry->is_ok() || has_lost || !is_in_reach(*entry, best->timing().median_us);
  });
  if (champion != family.end() && field.size() == 1) return {};
  return field;
}

/// Returns the leaders that must be measured afresh.
Field Tournament::choose_leaders(Rig& rig) {
  Field chosen;
  for (const Field& family : plan_.by_family()) {
    Entry* leader = nullptr;
    for (Field field; leader == nullptr && !(field = finalists_of(family)).empty();) {
      leader = search_.fixed ? best_so_far(field) : race_among(rig, field);
    }
    if (leader == nullptr) continue;
    make_leader(leader, family);
    chosen.push_back(leader);
  }
  // Another family's leader that is close runs beside them, so that all see the same clocks.
  const Entry* const best = best_so_far(chosen);
  if (best == nullptr) return {};
  return select(plan_.entries, [&](const Entry& entry) {
    const bool is_close = entry.is_leader && is_in_reach(entry, best->timing().median_us) &&
                          is_in_reach(*best, entry.timing().median_us);
    return is_close || std::find(chosen.begin(), chosen.end(), &entry) != chosen.end();
  });
}

void Tournament::decide(Rig& rig) {
  const Field verified = select(plan_.entries, [](const Entry& entry) { return entry.is_ok(); });
  for (Entry* entry : verified) {
    if (entry->is_new) cross_check(rig, *entry, verified);
  }
  Progress& progress = rig.progress();
  for (bool is_done = false; !is_done;) {
    const Field field = progress.during(Phase::selecting, [&] { return choose_leaders(rig); });
    // The samples that chose a winner are its luckiest, so none of them is kept.
    progress.during(Phase::winners, [&] {
      search_.fixed ? measure(rig, field, *search_.fixed) : measure(rig, field, winner_rounds);
    });
    is_done =
        std::all_of(field.begin(), field.end(), [](const Entry* each) { return each->is_ok(); });
  }
}

void Tournament::save_changes(bool with_untried) {
  std::vector<Result> rows;
  for (Entry& entry : plan_.entries) {
    if (!entry.is_unsaved || (entry.is_pending && !with_untried)) continue;
    rows.push_back(entry.result);
    entry.is_unsaved = false;
  }
  if (!rows.empty()) store_.save(rows);
}

Outcome Tournament::conclude() {
  if (plan_.refusal) {
    store_.save({&*plan_.refusal, 1});
    return {*plan_.refusal, {*plan_.refusal}};
  }
  for (const Field& family : plan_.by_family()) {
    const auto leads = [](const Entry* entry) { return entry->is_leader; };
    if (std::none_of(family.begin(), family.end(), leads)) make_leader(best_so_far(family), family);
  }
  const Field own = leaders();
  for (Entry* leader : own) leader->result.size_limits = size_limits_of(*leader, plan_.device);
  const Entry* const best = best_so_far(own);
  std::vector<Result> winners = plan_.other_winners;
  if (best != nullptr) winners.push_back(best->result);
  std::stable_sort(winners.begin(), winners.end(), [](const Result& a, const Result& b) {
    return a.timing.value_or(Timing{}).median_us < b.timing.value_or(Timing{}).median_us;
  });
  for (const Entry* leader : own) {
    if (leader != best) winners.push_back(leader->result);
  }
  // The winners go first: should the run die in between, no rival's row is newer than it must be.
  if (!std::is_permutation(winners.begin(), winners.end(), plan_.stored_winners.begin(),
                           plan_.stored_winners.end())) {
    store_.name_winners(plan_.contest, winners);
    for (Entry* leader : own) leader->is_unsaved = false;
  }
  save_changes(true);

  Outcome outcome;
  for (const Entry& entry : plan_.entries) outcome.rows.push_back(entry.result);
  outcome.best = best != nullptr ? best->result : most_telling(outcome.rows);
  return outcome;
}

}  // namespace fmha
