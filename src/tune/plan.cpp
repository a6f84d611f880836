#include "tune/plan.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace fmha {
namespace {

auto identity_of(const Result& row) {
  return std::tuple(row.kernel, row.source_hash, row.compiler, row.driver, row.config);
}

/// A crash or a timeout may be the machine's fault. Trying again costs a timeout each, so it is
/// done only for a shape that has nothing else.
bool is_worth_retrying(Status status, bool has_winner) {
  if (status == Status::crashed || status == Status::timeout) return !has_winner;
  return status == Status::skipped || status == Status::compile_error;
}

void recall_rows(Plan& plan, const Search& search, const Store& store) {
  std::map<decltype(identity_of({})), Result> stored;
  for (Result& row : store.tuned_rows(plan.contest)) stored[identity_of(row)] = std::move(row);
  const bool has_winner = std::any_of(plan.entries.begin(), plan.entries.end(),
                                      [](const Entry& entry) { return entry.is_leader; });
  for (Entry& entry : plan.entries) {
    const auto row = stored.find(identity_of(entry.result));
    if (row == stored.end()) continue;
    entry.result = row->second;
    entry.is_unsaved = false;
    entry.is_pending =
        entry.is_pending && (search.force || is_worth_retrying(entry.result.status, has_winner));
  }
}

/// A stored winner defends its title unless it is stale, whether or not the space holds it.
void seat_winner(Plan& plan, const Result& winner, const Conditions& conditions,
                 const Search& search) {
  const auto family = std::find_if(search.families.begin(), search.families.end(),
                                   [&](const auto& each) { return each->name() == winner.kernel; });
  if (family == search.families.end()) {
    if (winner.driver == conditions.device.driver) plan.other_winners.push_back(winner);
    return;
  }
  if ((*family)->source_hash() != winner.source_hash) return;
  Entry entry = make_entry(winner.shape, conditions, *family, winner.config);
  if (identity_of(entry.result) != identity_of(winner) || !entry.is_pending) return;
  auto place = std::find_if(plan.entries.begin(), plan.entries.end(), [&](const Entry& other) {
    return other.family == *family && other.result.config == winner.config;
  });
  if (place == plan.entries.end()) place = plan.entries.insert(place, std::move(entry));
  place->is_leader = true;
}

}  // namespace

std::vector<Field> Plan::by_family() {
  std::vector<Field> fields;
  for (Entry& entry : entries) {
    const auto own = std::find_if(fields.begin(), fields.end(), [&](const Field& field) {
      return field.front()->family == entry.family;
    });
    (own != fields.end() ? *own : fields.emplace_back()).push_back(&entry);
  }
  return fields;
}

std::vector<Entry> entries_for(const Shape& shape, const Conditions& conditions,
                               const Families& families, const Space& space) {
  std::vector<Entry> entries;
  for (const auto& family : supporting(families, {shape.problem, conditions.device})) {
    std::set<Config> seen;
    std::vector<Config> points =
        space.points({family->name(), family->parameters()}, shape.problem);
    if (points.empty()) points = family->own_points();
    for (const Config& point : points) {
      Entry entry = make_entry(shape, conditions, family, point);
      if (seen.insert(entry.result.config).second) entries.push_back(std::move(entry));
    }
  }
  return entries;
}

Plan make_plan(const Shape& shape, const Conditions& conditions, const Search& search,
               const Store& store) {
  Plan plan{{conditions.device.id, shape.problem, conditions.cache, conditions.load},
            refusal_of(shape, conditions, search.families)};
  plan.device = conditions.device;
  if (plan.refusal) return plan;
  plan.entries = entries_for(shape, conditions, search.families, search.space);
  if (plan.entries.empty()) {
    plan.refusal = empty_search_row(shape, conditions, search.families);
    return plan;
  }
  plan.stored_winners = store.winners(plan.contest);
  for (const Result& winner : plan.stored_winners) seat_winner(plan, winner, conditions, search);
  recall_rows(plan, search, store);
  return plan;
}

}  // namespace fmha
