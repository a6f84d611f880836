#include "tune/sweep.hpp"

#include <algorithm>
#include <map>

#include "problem/keys.hpp"
#include "tune/fixture_supply.hpp"
#include "tune/shard.hpp"
#include "tune/wording.hpp"

namespace fmha {
namespace {

/// A problem that the table names once or more.
struct Stop {
  const Shape* shape;
  bool needs_device = false;
  bool has_answer = false;
  Outcome outcome;
};

class Sweep {
 public:
  Sweep(const Conditions& conditions, const Search& search, Services services)
      : conditions_(conditions),
        search_(search),
        services_(services),
        supply_(conditions),
        rig_(conditions, services.pool, services.progress) {}

  void run(std::vector<Stop*> stops, bool keep_rows) {
    if (conditions_.deadline) {
      std::stable_sort(stops.begin(), stops.end(), [](const Stop* a, const Stop* b) {
        return work_of(a->shape->problem) < work_of(b->shape->problem);
      });
      // Every shape gets one verified config before any gets a second.
      look_ahead(stops, true);
      std::vector<Stop*> unanswered = stops;
      std::erase_if(unanswered, [](const Stop* stop) { return stop->has_answer; });
      look_ahead(stops, false);
      for (auto at = unanswered.begin(); at != unanswered.end(); ++at) {
        visit({at, unanswered.end()}, [&](Tournament& tournament) { find_answer(tournament); });
      }
    } else {
      look_ahead(stops, false);
    }
    for (auto at = stops.begin(); at != stops.end(); ++at) {
      double work_left = (*at)->needs_device ? work_of((*at)->shape->problem) : 0;
      Outcome& outcome = (*at)->outcome;
      outcome =
          visit({at, stops.end()}, [&](Tournament& tournament) { play(tournament, work_left); });
      if (!keep_rows) outcome.rows = std::vector<Result>();
      services_.progress.advance(work_left);
      services_.progress.finish_shape(
          describe_outcome(outcome.best) +
          ((*at)->needs_device || !outcome.best.timing ? "" : " (stored)"));
    }
  }

 private:
  [[nodiscard]] Tournament tournament_at(const Stop& stop) const {
    return {make_plan(*stop.shape, conditions_, search_, services_.store), search_,
            services_.store};
  }

  /// Finds out what there is to do, and sets the compilers going. Plans are not kept: a large table
  /// would hold too many.
  void look_ahead(const std::vector<Stop*>& stops, bool first_config_only) {
    double work = 0;
    for (Stop* stop : stops) {
      Tournament tournament = tournament_at(*stop);
      stop->needs_device = !tournament.is_settled();
      stop->has_answer = !stop->needs_device || tournament.has_verified_entry();
      if (stop->needs_device) work += work_of(stop->shape->problem);
      Field field =
          first_config_only ? tournament.likeliest_first(conditions_.device) : tournament.pending();
      if (first_config_only && field.size() > 1) field.resize(1);
      for (const Entry* entry : field) start_compiling(*entry, conditions_, services_.pool);
    }
    if (!first_config_only) services_.progress.expect(static_cast<int>(stops.size()), work);
  }

  /// Has `work` done on the first stop's tournament, with its fixture mounted.
  template <typename Work>
  Outcome visit(std::span<Stop* const> stops, const Work& work) {
    Tournament tournament = tournament_at(*stops.front());
    if (is_out_of_time_ || tournament.is_settled()) return tournament.conclude();
    try {
      rig_.mount(services_.progress.during(
          Phase::reference, [&] { return supply_.take(stops.front()->shape->problem); }));
      const auto next = std::find_if(stops.begin() + 1, stops.end(),
                                     [](const Stop* stop) { return stop->needs_device; });
      if (next != stops.end()) supply_.prepare((*next)->shape->problem);
      work(tournament);
    } catch (const OutOfTime&) {
      is_out_of_time_ = true;
      services_.progress.say("The budget is spent. Run the same command to go on.");
    }
    rig_.mount(nullptr);
    return tournament.conclude();
  }

  void find_answer(Tournament& tournament) {
    for (Entry* entry : tournament.likeliest_first(conditions_.device)) {
      if (!tournament.has_verified_entry()) tournament.try_entry(rig_, *entry);
    }
  }

  void play(Tournament& tournament, double& work_left) {
    constexpr double share_of_first_tries = 0.7;
    const Field field = tournament.pending();
    const double step = share_of_first_tries * work_left / std::max<double>(field.size(), 1);
    for (Entry* entry : field) {
      tournament.try_entry(rig_, *entry);
      services_.progress.advance(step);
      work_left -= step;
    }
    tournament.decide(rig_);
  }

  const Conditions& conditions_;
  const Search& search_;
  Services services_;
  FixtureSupply supply_;
  Rig rig_;
  bool is_out_of_time_ = false;
};

/// A stored row has the label and the peak of the run that measured it.
void present(Result& row, const Shape& shape, const Conditions& conditions) {
  row.shape.label = shape.label;
  if (row.timing) row.peak = conditions.with_given_peak(row.peak);
}

}  // namespace

std::vector<Outcome> sweep(std::span<const Shape> shapes, const Conditions& conditions,
                           const Search& search, Services services, bool keep_rows) {
  std::map<std::string, Stop> by_problem;
  std::vector<Stop*> stops;
  for (const Shape& shape : shapes) {
    const auto [place, is_new] = by_problem.try_emplace(problem_key(shape.problem), Stop{&shape});
    if (is_new) stops.push_back(&place->second);
  }
  Sweep(conditions, search, services).run(stops, keep_rows);

  std::vector<Outcome> outcomes;
  for (const Shape& shape : shapes) {
    Outcome& outcome = outcomes.emplace_back(by_problem.at(problem_key(shape.problem)).outcome);
    present(outcome.best, shape, conditions);
    for (Result& row : outcome.rows) present(row, shape, conditions);
  }
  return outcomes;
}

}  // namespace fmha
