#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "store/records.hpp"
#include "store/store.hpp"

namespace fmha::sql {

/// Writes to one contest, inside the caller's transaction. Of two versions of a row, or of the
/// winners, the one with the later stamp stays, whichever is written first.
class ContestWriter {
 public:
  ContestWriter(Database& database, const Contest& contest);

  [[nodiscard]] const Contest& contest() const { return contest_; }

  /// The present, or later if need be, so that a clock set back loses nothing.
  [[nodiscard]] Stamp next_stamp();

  /// Makes way for winners named at that time, unless those in place were named no earlier.
  void open_naming(Stamp named);

  /// The record's title counts only if open_naming() made way. Returns whether the row was written.
  bool write(const Record& record);

 private:
  std::int64_t entrant_of(const Result& result);
  std::int64_t number_of(const Run& run);
  void award(const Title& title, const Config& config, std::int64_t entrant_id);

  Database& database_;
  Contest contest_;
  std::int64_t contest_id_ = 0;
  Stamp last_stamp_ = 0;
  bool is_naming_ = false;

  // Those of the last row, which are mostly the next one's too.
  std::tuple<std::string, std::string, std::string, std::string> last_build_;
  std::int64_t entrant_id_ = 0;
  std::string last_token_;
  std::int64_t run_id_ = 0;
};

}  // namespace fmha::sql
