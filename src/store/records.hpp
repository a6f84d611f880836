#pragma once

// Results as rows of the database.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "problem/columns.hpp"
#include "problem/contest.hpp"
#include "store/sqlite.hpp"

namespace fmha::sql {

/// Microseconds since 1970. Stamps order writes, within a database and among those merged.
using Stamp = std::int64_t;

/// One process's use of a database.
struct Run {
  std::string token;
  std::string started_at;
  std::string host;
  std::string command;
};

/// What makes a row a winner.
struct Title {
  std::int64_t place = 0;
  std::string valid_for;
};

/// A result with all that the database keeps about it.
struct Record {
  Result result;
  Run run;
  Stamp saved = 0;
  Stamp winners_named = 0;  ///< Those of its contest.
  std::optional<Title> title;
};

/// The values as SQL holds them: flags as 0 and 1, lists and configs as JSON text.
[[nodiscard]] Parameters to_parameters(Database& database, const Fields& fields);

/// Rows of the view `records` or `winning_records`. `from` is the query from the view's name on.
[[nodiscard]] std::vector<Result> read_results(Database& database, const std::string& from,
                                               const Parameters& parameters = {});

/// Visits every row, those of a contest one after another.
void for_each_record(Database& database, const std::function<void(const Record&)>& visit);

/// Store::for_each_contest().
void for_each_contest(Database& database, std::optional<std::int64_t> run,
                      const std::function<void(const Standings&)>& visit);

}  // namespace fmha::sql
