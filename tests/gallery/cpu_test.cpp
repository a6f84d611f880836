#include <gmock/gmock.h>

#include "tests/gallery/gallery_test.hpp"

namespace gallery {

void Gallery::SetUp() { ExampleTest::SetUp(); }

std::string Gallery::command(const std::string& program, const std::string& range) {
  return "GALLERY_RANGE=" + range + " " + program +
         " --lib '" FMHA_BIN_DIR "/../tests/libgallery.so'";
}

namespace {

using fmha::Status;
using testing::ElementsAre;

const std::string shape = "h=1,seqlen_q=6,seqlen_k=100";

TEST_F(Gallery, RowsOfAWeakerCheckAnswerQueriesUntilTheNextSweepVerifiesThem) {
  ASSERT_EQ(tune(clamps_values, clamps_values, shape, "", "narrow").at(clamps_values).status,
            Status::ok);
  sql("UPDATE results SET input_range = NULL");
  EXPECT_EQ(run("fmha-db query --shape d=64," + shape), 0);

  const std::string sweep =
      command("fmha-tune") + " --search space.yaml --all --shape d=64," + shape;
  const auto rows = by("trick", rows_of(sweep));
  expect_caught(rows, "on extreme inputs");
  EXPECT_THAT(sql("SELECT input_range FROM best_configs"), ElementsAre("wide"));
  EXPECT_EQ(by("trick", rows_of(sweep)), rows);
}

TEST_F(Gallery, EachRunHasNewInputsUnlessItIsGivenASeed) {
  const auto output = [&](const std::string& flags) {
    EXPECT_EQ(run(command("fmha-bench") + " --repeat 1 --output o.safetensors --shape d=64," +
                  shape + flags),
              0)
        << err;
    return scratch.read("o.safetensors");
  };
  EXPECT_NE(output(""), output(""));
  EXPECT_EQ(output(" --seed 18446744073709551615"), output(" --seed 18446744073709551615"));
  EXPECT_NE(output(" --seed 1"), output(" --seed 2"));
  EXPECT_EQ(run("fmha-bench --seed -1"), 2);
  EXPECT_THAT(err, testing::HasSubstr("--seed: '-1' is not a whole number"));
}

}  // namespace
}  // namespace gallery
