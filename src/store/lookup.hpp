#pragma once

#include <fmha/db.h>

#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/store.hpp"

namespace fmha {

/// What is behind an fmha_db: the winners for one device and one set of modes, remembered as they
/// are asked for. Threads may share it.
class Lookup {
 public:
  struct Answer {
    MatchKind kind = MatchKind::exact;
    const fmha_db_winner* winner = nullptr;  ///< Null for a miss.
  };

  /// All of `query` but its problem counts.
  Lookup(const std::filesystem::path& file, Query query);

  /// `given` need not be canonical.
  [[nodiscard]] Answer find(const Problem& given);

 private:
  /// A result in C's terms. It points into itself and into the result.
  struct Winner {
    explicit Winner(const Result& result);
    Winner(const Winner&) = delete;
    Winner& operator=(const Winner&) = delete;

    std::string config;
    std::string shape;
    std::vector<fmha_db_parameter> parameters;
    fmha_db_winner view{};
  };

  struct Hash {
    std::size_t operator()(const Problem& problem) const noexcept;
  };

  Answer search(const Problem& problem);

  Store store_;
  Query query_;

  // Apart from the lock on the answers, so that a search that waits for a writer holds up no thread
  // whose answer is known.
  std::mutex search_mutex_;
  std::map<std::string, Neighborhood> neighborhoods_;
  std::map<const Result*, Winner> winners_;

  std::shared_mutex answers_mutex_;
  std::unordered_map<Problem, Answer, Hash> answers_;
};

}  // namespace fmha
