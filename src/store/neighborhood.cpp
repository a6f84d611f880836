#include "store/neighborhood.hpp"

#include <limits>
#include <tuple>

#include "problem/keys.hpp"
#include "problem/sizes.hpp"

namespace fmha {

Neighborhood::Neighborhood(const Store& store, Query query)
    : store_(store), query_(std::move(query)), neighbors_(store.neighbors(query_)) {}

const Result* Neighborhood::find(const Problem& problem) {
  constexpr std::int32_t passed_over = std::numeric_limits<std::int32_t>::max();
  query_.problem = problem;
  const std::string key = problem_key(problem);
  const nearness::Position wanted = nearness::position_of(sizes_of(problem));
  std::vector<std::int32_t> distances;
  distances.reserve(neighbors_.size());
  for (const Neighbor& neighbor : neighbors_) {
    distances.push_back(nearness::distance(neighbor.position, wanted));
  }
  const auto tie_break = [&](std::size_t index) {
    const Neighbor& neighbor = neighbors_[index];
    return std::tuple(neighbor.problem_key != key, neighbor.cache != query_.cache,
                      std::string_view(neighbor.problem_key));
  };

  for (std::size_t tried = 0; tried < neighbors_.size(); ++tried) {
    std::size_t nearest = 0;
    for (std::size_t index = 1; index < distances.size(); ++index) {
      if (distances[index] > distances[nearest]) continue;
      if (distances[index] < distances[nearest] || tie_break(index) < tie_break(nearest)) {
        nearest = index;
      }
    }
    for (const Result& winner : winners_of(nearest)) {
      if (can_answer(winner, query_)) return &winner;
    }
    distances[nearest] = passed_over;
  }
  return nullptr;
}

const std::vector<Result>& Neighborhood::winners_of(std::size_t index) {
  if (const auto read = winners_.find(index); read != winners_.end()) return read->second;
  const Neighbor& neighbor = neighbors_[index];
  const Contest contest{query_.device.value_or(DeviceId{}), parse_problem_key(neighbor.problem_key),
                        neighbor.cache, query_.load};
  return winners_[index] = store_.winners(contest);
}

}  // namespace fmha
