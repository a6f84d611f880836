#include "store/merge.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "problem/keys.hpp"
#include "problem/sizes.hpp"
#include "store/schema.hpp"
#include "store/writer.hpp"

namespace fmha::sql {
namespace {

/// Exported results have no stamp, but `measured_at` is on the same clock. A row without that is
/// older than any other.
Stamp stamp_of(Database& database, const Result& result) {
  const std::int64_t seconds =
      database.query_whole("SELECT strftime('%s', ?)", {result.measured_at});
  return std::max<Stamp>(seconds * 1'000'000, 1);
}

std::vector<std::vector<Result>> by_contest(std::span<const Result> results) {
  using Identity = std::tuple<std::string, std::string, CacheMode, LoadMode>;
  std::map<Identity, std::size_t> positions;
  std::vector<std::vector<Result>> contests;
  for (const Result& result : results) {
    const Identity identity{describe_device(result.device), problem_key(result.shape.problem),
                            result.cache, result.load};
    const auto [position, is_new] = positions.emplace(identity, contests.size());
    if (is_new) contests.emplace_back();
    contests[position->second].push_back(result);
  }
  return contests;
}

/// The winners among one contest's exported results, the overall winner first.
std::vector<const Result*> winners_among(std::span<const Result> results) {
  std::vector<const Result*> rows;
  std::set<std::string> families;
  for (const Result& result : results) {
    if (!can_win(result)) continue;
    rows.push_back(&result);
    families.insert(result.kernel);
  }
  // An export lists winners only, in their order. With every point listed, the times must tell.
  if (families.size() == rows.size()) return rows;
  std::stable_sort(rows.begin(), rows.end(), [](const Result* a, const Result* b) {
    constexpr Timing untimed{.median_us = std::numeric_limits<double>::infinity()};
    return a->timing.value_or(untimed).median_us < b->timing.value_or(untimed).median_us;
  });
  std::vector<const Result*> winners;
  for (const Result* row : rows) {
    if (families.erase(row->kernel) > 0) winners.push_back(row);
  }
  return winners;
}

class Merger {
 public:
  explicit Merger(Database& into) : into_(into) {}

  void add_database(const std::filesystem::path& file) {
    // Nothing would change, and reading the file would wait for our own lock on it.
    std::error_code ignored;
    if (std::filesystem::equivalent(file, into_.file(), ignored)) return;

    Database source = open_readable(file);
    std::optional<ContestWriter> writer;
    for_each_record(source, [&](const Record& record) {
      const Contest contest = contest_of(record.result);
      if (!writer || writer->contest() != contest) {
        writer.emplace(into_, contest).open_naming(record.winners_named);
      }
      add(*writer, record);
    });
  }

  void add_contest(std::span<const Result> results, const Run& run) {
    std::vector<Record> records;
    const std::vector<const Result*> winners = winners_among(results);
    Stamp named = 0;
    for (const Result& result : results) {
      Record record{result, run, stamp_of(into_, result)};
      // Rows of fmha-bench accumulate, also those measured within one second.
      if (result.origin != Origin::tune) record.saved += std::ssize(records);
      const auto place = std::find(winners.begin(), winners.end(), &result);
      if (place != winners.end()) {
        record.title = Title{place - winners.begin(), size_free_key(result.shape.problem)};
        named = std::max(named, record.saved);
      }
      records.push_back(std::move(record));
    }
    ContestWriter writer(into_, contest_of(results.front()));
    writer.open_naming(named);
    for (const Record& record : records) add(writer, record);
  }

  [[nodiscard]] MergeCounts counts() const { return counts_; }

 private:
  void add(ContestWriter& writer, const Record& record) {
    ++counts_.read;
    if (writer.write(record)) ++counts_.written;
  }

  Database& into_;
  MergeCounts counts_;
};

}  // namespace

MergeCounts merge(Database& into, std::span<const MergeSource> sources, const Run& run) {
  Merger merger(into);
  for (const MergeSource& source : sources) {
    if (const auto* file = std::get_if<std::filesystem::path>(&source)) {
      merger.add_database(*file);
    } else {
      for (const auto& contest : by_contest(std::get<std::vector<Result>>(source))) {
        merger.add_contest(contest, run);
      }
    }
  }
  return merger.counts();
}

}  // namespace fmha::sql
