#pragma once

#include <sqlite3.h>

#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "problem/keys.hpp"
#include "store/store.hpp"

namespace fmha {

inline void PrintTo(const Result& result, std::ostream* out) {
  *out << result.kernel << " " << config_text(result.config) << " " << name_of(result.status)
       << " on " << problem_key(result.shape.problem);
}

namespace test {

/// 2^34 FLOPs and 2^25 bytes.
inline constexpr const char* sample_shape = "batch=4,heads=8,seqlen_q=1024,head_dim=128";

/// An ok row of fmha-tune.
inline Result tuned(std::int64_t tile_m, double median_us = 50,
                    const std::string& shape = sample_shape) {
  return {.shape = {"sample", parse_problem_key(shape)},
          .device = {"NVIDIA H200", "sm_90", 132},
          .kernel = "cuda/hopper",
          .source_hash = "0123",
          .config = {{"tile_m", tile_m}, {"tile_n", 128}},
          .compiler = "nvrtc 12.4",
          .driver = "550.54",
          .status = Status::ok,
          .timing = Timing{20, median_us - 1, median_us + 0.5, median_us, median_us + 3, 0.25},
          .max_error = 0.001,
          .coverage = Coverage::full,
          .peak = Peak{989, PeakSource::rated},
          .clock_mhz = 1980,
          .measured_at = "2026-01-31T12:00:00Z"};
}

template <typename T, typename U>
Result with(Result result, T Result::*member, U value) {
  result.*member = std::move(value);
  return result;
}

inline Result failed(Result result) {
  result.status = Status::wrong_result;
  result.reason = "o[0, 0, 0, 0] is nan";
  result.timing.reset();
  return result;
}

inline void save(Store& store, const std::vector<Result>& results) { store.save(results); }

inline void crown(Store& store, const std::vector<Result>& winners) {
  store.name_winners(contest_of(winners.front()), winners);
}

/// What the sqlite3 shell would print: a line a row, with "|" between the columns.
inline std::string run_sql(const std::string& file, const std::string& sql) {
  sqlite3* connection = nullptr;
  sqlite3_open(file.c_str(), &connection);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> owner(connection, sqlite3_close);
  const auto append = [](void* output, int count, char** values, char** /*names*/) {
    std::string& text = *static_cast<std::string*>(output);
    for (int i = 0; i < count; ++i) {
      text.append(values[i] == nullptr ? "" : values[i]).append(i + 1 < count ? "|" : "\n");
    }
    return 0;
  };
  std::string output;
  const int code = sqlite3_exec(connection, sql.c_str(), append, &output, nullptr);
  return code == SQLITE_OK ? output : sqlite3_errmsg(connection);
}

}  // namespace test
}  // namespace fmha
