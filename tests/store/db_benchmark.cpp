// Times the database at a cluster's scale, on made-up rows: db_benchmark [SHAPES [KINDS]].
// A million rows are spread over SHAPES shapes, which are of KINDS kinds.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fmha/db.hpp>
#include <random>

#include "problem/op.hpp"
#include "tests/store/samples.hpp"
#include "tests/support/scratch.hpp"

namespace {

using namespace fmha;

constexpr int total_rows = 1'000'000;
constexpr int shards = 64;

struct Seconds {
  double wall = 1e9;
  double cpu = 1e9;
};

template <typename Work>
Seconds best_of(int times, const Work& work) {
  Seconds best;
  for (int time = 0; time < times; ++time) {
    const auto wall = std::chrono::steady_clock::now();
    const std::clock_t cpu = std::clock();
    work();
    best.cpu = std::min(best.cpu, static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - wall;
    best.wall = std::min(best.wall, elapsed.count());
  }
  return best;
}

void print(std::string_view what, Seconds seconds, double scale, std::string_view unit) {
  fmt::print("{:<44}{:>9.3f} {} wall {:>9.3f} {} CPU\n", what, seconds.wall * scale, unit,
             seconds.cpu * scale, unit);
}

db::Shape shape_number(std::int64_t index, int kinds) {
  const std::int64_t size = index / kinds;
  return {.batch = 1 + size % 8,
          .heads = 8 + size / 8 % 4 * 8,
          .seqlen_q = 128 + size / 32 * 128,
          .head_dim = 64 + index % kinds * 8};
}

void write_shard(const std::string& file, int shard, int shapes, int kinds) {
  Store store = Store::open_for_writing(file);
  for (int index = shard; index < shapes; index += shards) {
    const db::Shape shape = shape_number(index, kinds);
    Result row = test::tuned(0);
    row.shape.problem = canonical({.batch = shape.batch,
                                   .heads = shape.heads,
                                   .seqlen_q = shape.seqlen_q,
                                   .head_dim = shape.head_dim});
    std::vector<Result> rows(total_rows / shapes, row);
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      rows[i].config = {{"tile_m", 16 + i % 16 * 16},
                        {"tile_n", 16 + i / 16 % 16 * 16},
                        {"occupancy", 1},
                        {"stages", 2 + i / 256},
                        {"warps", 4}};
    }
    store.save(rows);
    test::crown(store, {rows[index % rows.size()]});
  }
}

void look_up(const db::Database& database, std::span<const db::Shape> shapes, bool is_exact) {
  for (const db::Shape& shape : shapes) {
    const std::optional<db::Winner> winner = database.lookup(shape);
    if (!winner || winner->is_exact() != is_exact) throw std::runtime_error("a wrong answer");
  }
}

void time_lookups(const std::string& file, int shapes, int kinds, bool is_exact) {
  std::vector<db::Shape> wanted;
  for (int index = 0; index < shapes; ++index) {
    wanted.emplace_back(shape_number(index, kinds)).seqlen_q += is_exact ? 0 : 1;
  }
  std::shuffle(wanted.begin(), wanted.end(), std::mt19937(1));
  const std::string match = is_exact ? "exact" : "nearest";
  print("open and first lookup, " + match,
        best_of(20, [&] { look_up(db::Database(file), std::span(wanted).first(1), is_exact); }),
        1e3, "ms");

  const db::Database database(file);
  const auto all = [&] { look_up(database, wanted, is_exact); };
  print("first lookup of each other shape, " + match, best_of(1, all), 1e6 / shapes, "us");
  print("warm lookup, " + match, best_of(20, all), 1e6 / shapes, "us");
  if (is_exact) return;
  for (db::Shape& shape : wanted) ++shape.seqlen_q;
  print("new shape whose nearest has been read", best_of(1, all), 1e6 / shapes, "us");
}

}  // namespace

int main(int argc, char** argv) {
  const int shapes = std::clamp(argc > 1 ? std::atoi(argv[1]) : 10'000, shards, total_rows);
  const int kinds = std::max(argc > 2 ? std::atoi(argv[2]) : 1, 1);
  const test::Scratch scratch;
  std::vector<MergeSource> sources;
  for (int shard = 0; shard < shards; ++shard) {
    const std::string file = scratch.path(fmt::format("shard-{}.db", shard));
    write_shard(file, shard, shapes, kinds);
    sources.emplace_back(file);
  }

  const std::string file = scratch.path("all.db");
  MergeCounts counts;
  const Seconds merging =
      best_of(1, [&] { counts = Store::open_for_writing(file).merge(sources); });
  fmt::print("{} rows, {} shapes of {} kinds, {} MB\n", counts.written, shapes, kinds,
             std::filesystem::file_size(file) / 1'000'000);
  print(fmt::format("merging {} shards", shards), merging, 1, "s ");
  time_lookups(file, shapes, kinds, true);
  time_lookups(file, shapes, kinds, false);
}
