#pragma once

#include <map>
#include <vector>

#include "store/store.hpp"

namespace fmha {

/// The winners for one kind of problem: find_match() for a database. It lists their sizes once, and
/// reads a contest's winners only when it is the nearest. For one thread at a time.
class Neighborhood {
 public:
  /// `query` must have a `device`. The store must outlive this.
  Neighborhood(const Store& store, Query query);

  /// `problem` differs from the query's in sizes only. Null for a miss; else it lives as long as
  /// this.
  [[nodiscard]] const Result* find(const Problem& problem);

 private:
  const std::vector<Result>& winners_of(std::size_t index);

  const Store& store_;
  Query query_;
  std::vector<Neighbor> neighbors_;
  std::map<std::size_t, std::vector<Result>> winners_;  ///< By index among the neighbors.
};

}  // namespace fmha
