#include "store/records.hpp"

#include <algorithm>
#include <unordered_map>

#include "problem/keys.hpp"
#include "store/store.hpp"

namespace fmha::sql {
namespace {

struct Encoder {
  Database& database;

  Parameter operator()(const auto& plain) const { return plain; }
  Parameter operator()(bool flag) const { return std::int64_t{flag ? 1 : 0}; }
  Parameter operator()(const std::vector<std::int64_t>& lengths) const {
    std::string items;
    for (const std::int64_t length : lengths) {
      items.append(items.empty() ? "" : ",").append(std::to_string(length));
    }
    return "[" + items + "]";
  }
  Parameter operator()(const Config& config) const {
    std::string members;
    for (const auto& [name, value] : config) {
      members.append(members.empty() ? "" : ",").append(quoted(name));
      members.append(":").append(std::to_string(value));
    }
    return "{" + members + "}";
  }

  /// A query for every name would slow a merge.
  [[nodiscard]] std::string quoted(const std::string& name) const {
    const auto is_plain = [](char c) { return c >= ' ' && c != '"' && c != '\\'; };
    if (std::all_of(name.begin(), name.end(), is_plain)) return '"' + name + '"';
    Cursor text = database.query("SELECT json_quote(?)", {name});
    return text.next() ? text.text(0) : "";
  }
};

/// The problem is read from its key, and rates are computed.
bool is_read_back(const Column& column) {
  return column.set && column.part != Part::shape && column.part != Part::waves &&
         column.part != Part::call_cost;
}

/// Turns rows into results.
class Decoder {
 public:
  explicit Decoder(Database& database) : database_(database) {}

  /// What a query must select for decode(), from its column `first` on.
  static std::string select_list() {
    std::string list = "problem_key";
    for (const Column& column : result_columns()) {
      if (is_read_back(column)) list.append(", ").append(column.name);
    }
    return list;
  }

  Result decode(const Cursor& row, int first) {
    try {
      Result result;
      result.shape.problem = problem(row.text(first));
      int index = first;
      for (const Column& column : result_columns()) {
        if (!is_read_back(column) || row.is_null(++index)) continue;
        column.set(result, cell(row, index, column.type));
      }
      return result;
    } catch (const StoreError&) {
      throw;
    } catch (const InputError& error) {
      database_.fail(std::string("a row is damaged, or from a newer release: ") + error.what());
    }
  }

 private:
  const Problem& problem(const std::string& key) {
    if (key != last_key_) {
      last_problem_ = parse_problem_key(key);
      last_key_ = key;
    }
    return last_problem_;
  }

  Cell cell(const Cursor& row, int index, CellType type) {
    if (type == CellType::flag) return row.whole(index) != 0;
    if (type == CellType::whole) return row.whole(index);
    if (type == CellType::real) return row.real(index);
    if (type == CellType::text) return row.text(index);
    return config(row.text(index));
  }

  const Config& config(const std::string& json) {
    constexpr std::size_t most_configs = 1 << 14;
    if (configs_.size() >= most_configs) configs_.clear();
    const auto [known, is_new] = configs_.try_emplace(json);
    if (is_new) {
      Cursor member = database_.query("SELECT key, value FROM json_each(?)", {json});
      while (member.next()) known->second.emplace(member.text(0), member.whole(1));
    }
    return known->second;
  }

  Database& database_;
  std::optional<std::string> last_key_;  ///< Neighbouring rows mostly share their problem.
  Problem last_problem_;
  std::unordered_map<std::string, Config> configs_;  ///< Contests mostly share theirs.
};

}  // namespace

Parameters to_parameters(Database& database, const Fields& fields) {
  Parameters parameters;
  parameters.reserve(fields.size());
  for (const Field& field : fields) {
    parameters.push_back(std::visit(Encoder{database}, field.value));
  }
  return parameters;
}

std::vector<Result> read_results(Database& database, const std::string& from,
                                 const Parameters& parameters) {
  Decoder decoder(database);
  std::vector<Result> results;
  Cursor row = database.query("SELECT " + Decoder::select_list() + " FROM " + from, parameters);
  while (row.next()) results.push_back(decoder.decode(row, 0));
  return results;
}

void for_each_record(Database& database, const std::function<void(const Record&)>& visit) {
  Decoder decoder(database);
  Cursor row = database.query(
      "SELECT token, started_at, host, command, saved_stamp, named_stamp, place, valid_for, " +
      Decoder::select_list() +
      " FROM records JOIN runs USING (run_id) LEFT JOIN winners USING (result_id)"
      " ORDER BY records.contest_id");
  while (row.next()) {
    Record record{.result = decoder.decode(row, 8),
                  .run = {row.text(0), row.text(1), row.text(2), row.text(3)},
                  .saved = row.whole(4),
                  .winners_named = row.whole(5)};
    if (!row.is_null(6)) record.title = Title{row.whole(6), row.text(7)};
    visit(record);
  }
}

void for_each_contest(Database& database, std::optional<std::int64_t> run,
                      const std::function<void(const Standings&)>& visit) {
  Decoder decoder(database);
  // A run keeps its stale rows: they are what it measured.
  Cursor row = database.query("SELECT records.contest_id, place, " + Decoder::select_list() +
                                  " FROM records LEFT JOIN winners USING (result_id)"
                                  " WHERE ifnull(run_id = ?, NOT stale) ORDER BY "
                                  "records.contest_id, saved_stamp, result_id",
                              {run ? Parameter(*run) : Parameter()});
  for (bool has_row = row.next(); has_row;) {
    Standings standings;
    std::map<std::int64_t, Result> by_place;
    for (const std::int64_t contest = row.whole(0); has_row && row.whole(0) == contest;) {
      standings.rows.push_back(decoder.decode(row, 2));
      if (!row.is_null(1)) by_place.emplace(row.whole(1), standings.rows.back());
      has_row = row.next();
    }
    for (const auto& [place, winner] : by_place) standings.winners.push_back(winner);
    visit(standings);
  }
}

}  // namespace fmha::sql
