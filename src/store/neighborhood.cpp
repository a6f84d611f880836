#include "store/neighborhood.hpp"

#include <algorithm>

#include "problem/keys.hpp"
#include "problem/sizes.hpp"
#include "store/store.hpp"

namespace fmha {

Neighborhood::Neighborhood(const Store* store, Query query, std::vector<Neighbor> neighbors)
    : store_(store), query_(std::move(query)), neighbors_(std::move(neighbors)) {
  std::ranges::stable_sort(neighbors_, {}, [](const Neighbor& neighbor) {
    return std::pair(neighbor.cache == CacheMode::warm, std::string_view(neighbor.problem_key));
  });
}

const Result* Neighborhood::find(const Problem& problem) {
  const std::string key = problem_key(problem);
  const nearness::Position wanted = nearness::position_of(sizes_of(problem));
  const auto rank = [&](std::size_t i) {
    const std::int32_t distance = nearness::distance(neighbors_[i].position, wanted);
    return nearness::rank_of(distance, distance == 0 && neighbors_[i].problem_key == key,
                             neighbors_[i].is_fallback);
  };
  const auto winner = [&](std::size_t i) { return winner_of(neighbors_[i], problem); };
  const std::size_t best = nearness::best_of(neighbors_.size(), rank, winner);
  return best < neighbors_.size() ? winner(best) : nullptr;
}

std::optional<Match> Neighborhood::match(const Problem& problem) {
  const Result* const winner = find(problem);
  return winner != nullptr ? std::optional(Match{*winner, match_kind(*winner, problem)})
                           : std::nullopt;
}

const Result* Neighborhood::winner_of(Neighbor& neighbor, const Problem& problem) const {
  if (neighbor.winners.empty()) {
    neighbor.winners =
        store_->winners({query_.device.value_or(DeviceId{}),
                         parse_problem_key(neighbor.problem_key), neighbor.cache, query_.load});
  }
  const auto found = std::ranges::find_if(neighbor.winners, [&](const Result& winner) {
    return can_win(winner) && (!query_.family || winner.kernel == *query_.family) &&
           nearness::is_within(sizes_of(problem), limits_of(winner.size_limits)) &&
           (!query_.accepts || query_.accepts(winner));
  });
  return found != neighbor.winners.end() ? &*found : nullptr;
}

}  // namespace fmha
