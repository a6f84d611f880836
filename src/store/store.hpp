#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "problem/error.hpp"
#include "problem/result.hpp"

namespace fmha {

/// The database cannot be opened, read or written. The message names the file and the cause.
class StoreError : public InputError {
 public:
  using InputError::InputError;
};

/// The results that compete with each other for a winner.
struct Contest {
  DeviceId device;
  Problem problem;
  CacheMode cache = CacheMode::warm;
  LoadMode load = LoadMode::burst;
};

/// A results database. Each write is one transaction, committed when the call returns.
class Store {
 public:
  /// Creates or migrates the file, and makes sure now that it can be written.
  [[nodiscard]] static Store open_for_writing(const std::filesystem::path& file);
  [[nodiscard]] static Store open_for_reading(const std::filesystem::path& file);

  /// A row from fmha-tune replaces the one of the same identity; if that was a winner and the new
  /// one is not ok, it is a winner no longer. Rows from fmha-bench accumulate.
  void save(std::span<const Result> results);

  /// Saves `winners` and makes them the contest's only winners: one for each family, the overall
  /// winner first. Each must be an ok row of fmha-tune and no baseline. None clears the winners.
  void name_winners(const Contest& contest, std::span<const Result> winners);

  /// The rows that fmha-tune stored for a contest, stale ones included.
  [[nodiscard]] std::vector<Result> tuned_rows(const Contest& contest) const;

  /// The winners of exactly this contest, as name_winners() took them.
  [[nodiscard]] std::vector<Result> winners(const Contest& contest) const;
};

}  // namespace fmha
