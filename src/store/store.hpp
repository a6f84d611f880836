#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "problem/contest.hpp"
#include "problem/error.hpp"
#include "store/neighborhood.hpp"

namespace fmha {

/// The database cannot be opened, read or written. The message names the file and the cause.
class StoreError : public InputError {
 public:
  using InputError::InputError;
};

/// A database file, or exported results. Among the latter, the fastest row of each contest and
/// family that can win is a winner.
using MergeSource = std::variant<std::filesystem::path, std::vector<Result>>;

struct MergeCounts {
  std::int64_t read = 0;
  std::int64_t written = 0;  ///< The rest were there already, or a newer row was.
};

/// One process's use of a database. Runs are numbered from 1, as they first wrote to it.
struct RunInfo {
  std::int64_t number = 0;
  std::string started_at;
  std::string host;
  std::string command;
};

/// A results database. Each write is one transaction, committed when the call returns. Threads may
/// share a Store, and processes a file.
class Store {
 public:
  /// Creates or migrates the file, and makes sure now that it can be written.
  [[nodiscard]] static Store open_for_writing(const std::filesystem::path& file);
  /// Never creates or migrates the file.
  [[nodiscard]] static Store open_for_reading(const std::filesystem::path& file);
  /// An empty database with no file.
  [[nodiscard]] static Store in_memory();

  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();

  /// A row from fmha-tune replaces the one of the same identity; if that was a winner and the new
  /// one is not ok, it is a winner no longer. Rows from fmha-bench accumulate.
  void save(std::span<const Result> results);

  /// Saves `winners` and makes them the contest's only winners: one for each family, the overall
  /// winner first. Each must be an ok row of fmha-tune and no baseline. None clears the winners.
  void name_winners(const Contest& contest, std::span<const Result> winners);

  /// Leaves what the database would hold had the sources' runs written to it, each at its own time.
  MergeCounts merge(std::span<const MergeSource> sources);

  /// The rows that fmha-tune stored for a contest, stale ones included.
  [[nodiscard]] std::vector<Result> tuned_rows(const Contest& contest) const;

  /// The winners of exactly this contest, as name_winners() took them, less any gone stale.
  [[nodiscard]] std::vector<Result> winners(const Contest& contest) const;

  /// The winners of every contest, in an order that does not depend on how they were stored.
  [[nodiscard]] std::vector<Result> all_winners() const;

  /// The devices that have winners.
  [[nodiscard]] std::vector<DeviceId> devices() const;

  /// What find_match() gives for all_winners().
  [[nodiscard]] std::optional<Match> find(const Query& query) const;

  /// The contests that may answer the query, which must have a `device`, in no particular order.
  [[nodiscard]] std::vector<Neighbor> neighbors(const Query& query) const;

  [[nodiscard]] std::vector<RunInfo> runs() const;

  /// Visits every contest, or those of one run with that run's rows alone. `visit` must not call
  /// this Store.
  void for_each_contest(const std::function<void(const Standings&)>& visit,
                        std::optional<std::int64_t> run = std::nullopt) const;

 private:
  struct State;
  explicit Store(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace fmha
