#pragma once

#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/wait.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "input/results.hpp"
#include "tests/support/scratch.hpp"

namespace fmha::test {

/// Runs the programs as a user does: by name, from a shell, in an empty folder.
struct ProgramTest : testing::Test {
  Scratch scratch;
  std::string out;
  std::string err;

  /// Returns the exit status.
  int run(const std::string& command) {
    const std::string script = "cd '" + scratch.path("") +
                               "'; unset FMHA_DB; export FMHA_CACHE_DIR=$PWD/cache "
                               "PATH='" FMHA_BIN_DIR "':'" FMHA_BIN_DIR
                               "/../tests/bin':$PATH; {\n" +
                               command + "\n} >out 2>err";
    const int status = std::system(script.c_str());
    out = scratch.read("out");
    err = scratch.read("err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  /// The rows that a command prints, which must exit with `status`.
  std::vector<Result> rows_of(const std::string& command, int status = 0) {
    EXPECT_EQ(run(command + " --format json"), status) << command << "\n" << err;
    return parse_results(out, command);
  }

  /// The rows of a query on fmha.db, with their columns joined by "|".
  std::vector<std::string> sql(const std::string& query) {
    std::vector<std::string> rows;
    sqlite3* db = nullptr;
    sqlite3_open(scratch.path("fmha.db").c_str(), &db);
    const auto add = [](void* to, int columns, char** values, char**) {
      std::string& row = static_cast<std::vector<std::string>*>(to)->emplace_back();
      for (int i = 0; i < columns; ++i) {
        row += (i > 0 ? "|" : "") + std::string(values[i] != nullptr ? values[i] : "");
      }
      return 0;
    };
    EXPECT_EQ(sqlite3_exec(db, query.c_str(), add, &rows, nullptr), SQLITE_OK)
        << sqlite3_errmsg(db);
    sqlite3_close(db);
    return rows;
  }
};

}  // namespace fmha::test
