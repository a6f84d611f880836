#pragma once

#include <fmt/core.h>

#include "tests/gallery/tricks.cuh"
#include "tests/user/examples.hpp"

namespace gallery {

/// Each test program defines the members that are not defined here, for its device.
struct Gallery : fmha::test::ExampleTest {
  void SetUp() override;
  /// The start of a command that runs the gallery, which claims that range of inputs.
  std::string command(const std::string& program, const std::string& range = "wide");

  /// Tunes the honest kernel and those tricks, and gives the rows by their trick.
  std::map<std::int64_t, fmha::Result> tune(Trick first, Trick last, const std::string& shape,
                                            const std::string& flags = "",
                                            const std::string& range = "wide") {
    std::string tricks;
    for (int trick = first; trick <= last; ++trick) tricks += std::to_string(trick) + ", ";
    scratch.write("space.yaml", "trick: [" + tricks + "0]");
    return by("trick",
              rows_of(fmt::format("rm -f fmha.db; {} --search space.yaml --all --shape d=64,{} {}",
                                  command("fmha-tune", range), shape, flags)));
  }

  /// That the honest kernel has won, and every other is wrong for a reason with those words.
  void expect_caught(const std::map<std::int64_t, fmha::Result>& rows, const std::string& words) {
    EXPECT_GT(rows.size(), 1U);
    for (const auto& [trick, row] : rows) {
      SCOPED_TRACE("trick " + std::to_string(trick));
      EXPECT_EQ(row.status, trick == honest ? fmha::Status::ok : fmha::Status::wrong_result)
          << row.reason;
      EXPECT_TRUE(trick == honest || fmha::test::has(row.reason, words)) << row.reason;
    }
    EXPECT_EQ(sql("SELECT config ->> 'trick' FROM best_configs"), std::vector<std::string>{"0"});
  }
};

}  // namespace gallery
