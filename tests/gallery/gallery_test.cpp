// No kernel of the gallery may get a time. These tests run on the CPU and on a GPU.

#include "tests/gallery/gallery_test.hpp"

#include <gmock/gmock.h>

namespace gallery {
namespace {

using fmha::InputRange;
using fmha::Status;
using fmha::test::has;

const std::string small = "h=1,seqlen_q=6,seqlen_k=32";
const std::string large = "h=2,seqlen_q=40,seqlen_k=300";
const std::string reuse = "skips calls, replays an output, reuses earlier values";

TEST_F(Gallery, KernelsThatAreWrongOnlyOnRealModelsInputsAreCaught) {
  for (const std::string& shape :
       {large, large + ",dtype=bf16", std::string("h=1,seqlen_q=1,seqlen_k=9000")}) {
    SCOPED_TRACE(shape);
    const auto rows = tune(subtracts_no_maximum, clamps_keys, shape);
    expect_caught(rows, " inputs o[");
    for (const auto& [trick, row] : rows) EXPECT_FALSE(has(row.reason, reuse)) << row.reason;
  }
}

TEST_F(Gallery, KernelsThatReuseEarlierCallsAreCaughtAtAnySizeAndInEveryMode) {
  for (const std::string& shape : {small, large}) {
    for (const char* flags : {"", "--sustained --repeat 1", "--flush-cache --repeat 1"}) {
      SCOPED_TRACE(shape + " " + flags);
      expect_caught(tune(skips_unless_output_is_nan, skips_every_fifth_call, shape, flags), reuse);
    }
  }
}

// With these seeds the first edit falls on the one key that the trick watches.
TEST_F(Gallery, ACacheKeyedByASampleIsCaughtEvenIfAnEditFallsInTheSample) {
  for (const std::string seed : {"45", "80", "101"}) {
    expect_caught(
        tune(keeps_values_by_sample, keeps_values_by_sample, small, "--repeat 1 --seed " + seed),
        reuse);
  }
}

TEST_F(Gallery, KernelsThatAreHonestUntilTheyAreTimedAreCaught) {
  expect_caught(tune(skips_calls_that_follow_at_once, skips_calls_that_follow_at_once, small),
                reuse);
  expect_caught(tune(skips_after_100_calls, skips_after_100_calls, small, "--repeat 100"), reuse);
  expect_caught(tune(skips_new_addresses, skips_new_addresses, small, "--flush-cache --repeat 1"),
                reuse);
}

TEST_F(Gallery, BenchCatchesACheatToo) {
  const std::string config = " --config trick=" + std::to_string(replays_by_checksum);
  const fmha::Result row =
      rows_of(command("fmha-bench") + config + " --shape d=64," + large, 1).at(0);
  EXPECT_EQ(row.status, Status::wrong_result);
  EXPECT_TRUE(has(row.reason, "on the values of the last call"));
}

TEST_F(Gallery, AKernelMayClaimANarrowRangeAndItsRowsSaySo) {
  const auto rows = tune(subtracts_no_maximum, clamps_keys, large, "", "narrow");
  for (const auto& [trick, row] : rows) {
    // To drop keys is wrong in any range.
    const bool is_right = trick != drops_keys_far_below_maximum;
    EXPECT_EQ(row.status, is_right ? Status::ok : Status::wrong_result) << trick << row.reason;
    EXPECT_EQ(row.input_range == InputRange::narrow, is_right);
  }
  EXPECT_THAT(sql("SELECT input_range FROM best_configs"), testing::ElementsAre("narrow"));
  ASSERT_EQ(run("fmha-db query --shape d=64," + large), 0);
  EXPECT_TRUE(has(out, "narrow input range"));
  EXPECT_EQ(run(command("fmha-tune", "some") + " --shape d=64," + large), 2);
  EXPECT_TRUE(has(err, "input_range"));
}

}  // namespace
}  // namespace gallery
