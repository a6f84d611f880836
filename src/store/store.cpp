#include "store/store.hpp"

#include <unistd.h>

#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <stdexcept>

#include "problem/keys.hpp"
#include "problem/sizes.hpp"
#include "store/merge.hpp"
#include "store/schema.hpp"
#include "store/writer.hpp"

namespace fmha {
namespace {

using sql::Transaction;

sql::Run this_run() {
  sql::Run run{.started_at = utc_now()};
  std::random_device random;
  for (int part = 0; part < 4; ++part)
    run.token += (part == 0 ? "" : "-") + std::to_string(random());
  std::array<char, 256> host{};
  if (gethostname(host.data(), host.size() - 1) == 0) run.host = host.data();
  std::ifstream arguments("/proc/self/cmdline");
  for (std::string argument; std::getline(arguments, argument, '\0');) {
    run.command.append(run.command.empty() ? "" : " ").append(argument);
  }
  return run;
}

void require_winners(const Contest& contest, std::span<const Result> winners) {
  std::set<std::string> families;
  for (const Result& winner : winners) {
    if (!can_win(winner) || contest_of(winner) != contest ||
        !families.insert(winner.kernel).second) {
      throw std::invalid_argument(
          winner.kernel + " " + config_text(winner.config) +
          " cannot be a winner: that takes an ok row of fmha-tune from the contest, one a family");
    }
  }
}

/// The rows of a view that belong to the contest.
std::vector<Result> read_contest(sql::Database& database, const std::string& view,
                                 const Contest& contest, const std::string& order) {
  const auto& [device, problem, cache, load] = contest;
  return read_results(database,
                      view +
                          " WHERE (device, arch, units, problem_key, cache_mode, load_mode, origin)"
                          " = (?, ?, ?, ?, ?, ?, 'tune') ORDER BY " +
                          order,
                      {device.name, device.arch, device.units, problem_key(problem),
                       std::string(name_of(cache)), std::string(name_of(load))});
}

}  // namespace

struct Store::State {
  State(sql::Database opened, sql::Run run) : database(std::move(opened)), run(std::move(run)) {}

  sql::Database database;
  sql::Run run;
  std::mutex mutex;
};

Store::Store(std::unique_ptr<State> state) : state_(std::move(state)) {}
Store::Store(Store&&) noexcept = default;
Store& Store::operator=(Store&&) noexcept = default;
Store::~Store() = default;

Store Store::open_for_writing(const std::filesystem::path& file) {
  return Store(std::make_unique<State>(sql::open_writable(file), this_run()));
}

Store Store::open_for_reading(const std::filesystem::path& file) {
  return Store(std::make_unique<State>(sql::open_readable(file), sql::Run{}));
}

Store Store::in_memory() {
  return Store(std::make_unique<State>(sql::open_in_memory(), this_run()));
}

void Store::save(std::span<const Result> results) {
  const std::scoped_lock lock(state_->mutex);
  Transaction transaction(state_->database, Transaction::Kind::write);
  std::optional<sql::ContestWriter> writer;
  for (const Result& result : results) {
    const Contest contest = contest_of(result);
    if (!writer || writer->contest() != contest) writer.emplace(state_->database, contest);
    writer->write({result, state_->run, writer->next_stamp()});
  }
  transaction.commit();
}

void Store::name_winners(const Contest& contest, std::span<const Result> winners) {
  require_winners(contest, winners);
  const std::scoped_lock lock(state_->mutex);
  Transaction transaction(state_->database, Transaction::Kind::write);
  sql::ContestWriter writer(state_->database, contest);
  const sql::Stamp now = writer.next_stamp();
  writer.open_naming(now);
  sql::Title title{.valid_for = size_free_key(contest.problem)};
  for (const Result& winner : winners) {
    writer.write({.result = winner, .run = state_->run, .saved = now, .title = title});
    ++title.place;
  }
  transaction.commit();
}

MergeCounts Store::merge(std::span<const MergeSource> sources) {
  const std::scoped_lock lock(state_->mutex);
  Transaction transaction(state_->database, Transaction::Kind::write);
  const MergeCounts counts = sql::merge(state_->database, sources, state_->run);
  transaction.commit();
  return counts;
}

std::vector<Result> Store::tuned_rows(const Contest& contest) const {
  const std::scoped_lock lock(state_->mutex);
  return read_contest(state_->database, "records", contest, "result_id");
}

std::vector<Result> Store::winners(const Contest& contest) const {
  const std::scoped_lock lock(state_->mutex);
  return read_contest(state_->database, "winning_records", contest, "place");
}

std::vector<Result> Store::all_winners() const {
  const std::scoped_lock lock(state_->mutex);
  return read_results(
      state_->database,
      "winning_records ORDER BY device, arch, units, valid_for, seqlen_q, seqlen_k,"
      " batch, heads, features, \"rows\", problem_key, cache_mode, load_mode, place");
}

std::vector<DeviceId> Store::devices() const {
  const std::scoped_lock lock(state_->mutex);
  sql::Cursor row = state_->database.query(
      "SELECT device, arch, units FROM devices WHERE EXISTS"
      " (SELECT 1 FROM winning_records WHERE winning_records.device_id = devices.device_id)"
      " ORDER BY device, arch, units");
  std::vector<DeviceId> devices;
  while (row.next()) devices.push_back({row.text(0), row.text(1), static_cast<int>(row.whole(2))});
  return devices;
}

std::optional<Match> Store::find(const Query& query) const {
  Query on_device = query;
  if (!on_device.device) on_device.device = choose_device(devices(), query);
  if (!on_device.device) return std::nullopt;

  const Contest own{*on_device.device, query.problem, query.cache, query.load};
  if (auto exact = find_match(winners(own), on_device)) return exact;
  return Neighborhood(this, on_device, neighbors(on_device)).match(query.problem);
}

std::vector<Neighbor> Store::neighbors(const Query& query) const {
  const DeviceId device = query.device.value_or(DeviceId{});
  const std::scoped_lock lock(state_->mutex);
  std::vector<Neighbor> neighbors;
  const std::vector<Problem> kinds = kinds_for(query.problem, query.takes_fallback);
  for (const Problem& kind : kinds) {
    // CROSS JOIN fixes the order, so that only the winners of this kind of problem are read.
    sql::Cursor row = state_->database.query(
        "SELECT batch, heads, kv_heads, seqlen_q, seqlen_k, \"rows\", features, problem_key,"
        " cache_mode = 'warm' FROM winners CROSS JOIN contests USING (contest_id)"
        " CROSS JOIN problems USING (problem_id)"
        " WHERE valid_for = ?1 AND load_mode = ?2 AND cache_mode IN ('warm', ?3) AND device_id ="
        " (SELECT device_id FROM devices WHERE (device, arch, units) = (?4, ?5, ?6))"
        " AND (?7 IS NULL OR ?7 = (SELECT kernel FROM results JOIN entrants USING (entrant_id)"
        " WHERE results.result_id = winners.result_id)) GROUP BY winners.contest_id",
        {problem_key(kind), std::string(name_of(query.load)), std::string(name_of(query.cache)),
         device.name, device.arch, device.units,
         query.family ? sql::Parameter(*query.family) : sql::Parameter()});
    while (row.next()) {
      nearness::Sizes sizes{};
      int column = 0;
      for (std::int64_t& size : sizes) size = std::max<std::int64_t>(row.whole(column++), 0);
      neighbors.push_back({row.text(column), nearness::position_of(sizes),
                           row.whole(column + 1) != 0 ? CacheMode::warm : CacheMode::cold,
                           &kind != kinds.data()});
    }
  }
  return neighbors;
}

std::vector<RunInfo> Store::runs() const {
  const std::scoped_lock lock(state_->mutex);
  sql::Cursor row =
      state_->database.query("SELECT run_id, started_at, host, command FROM runs ORDER BY run_id");
  std::vector<RunInfo> runs;
  while (row.next()) runs.push_back({row.whole(0), row.text(1), row.text(2), row.text(3)});
  return runs;
}

void Store::for_each_contest(const std::function<void(const Standings&)>& visit,
                             std::optional<std::int64_t> run) const {
  const std::scoped_lock lock(state_->mutex);
  sql::for_each_contest(state_->database, run, visit);
}

}  // namespace fmha
