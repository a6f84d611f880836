#pragma once

#include <map>

#include "tests/support/program.hpp"

namespace fmha::test {

/// Starts with a copy of examples/ to edit.
struct ExampleTest : ProgramTest {
  void SetUp() override { ASSERT_EQ(run("cp -r '" FMHA_SOURCE_DIR "'/examples/* ."), 0) << err; }

  void edit(const std::string& file, const std::string& from, const std::string& to) {
    std::string text = scratch.read(file);
    const std::size_t at = text.find(from);
    ASSERT_NE(at, std::string::npos) << from;
    scratch.write(file, text.replace(at, from.size(), to));
  }

  /// The rows by the value of a parameter.
  static std::map<std::int64_t, Result> by(const std::string& parameter,
                                           const std::vector<Result>& rows) {
    std::map<std::int64_t, Result> all;
    for (const Result& row : rows) all[row.config.at(parameter)] = row;
    return all;
  }
};

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

}  // namespace fmha::test
