// Several families on one shape: what is shown of each, --strict, baselines, and comparing one.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.hpp"
#include "tests/tune/faults.hpp"

namespace fmha::test {
namespace {

using std::string;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

const string wrong = std::to_string(one_wrong_element);

struct Race : ProgramTest {
  /// The flags that give test/faulty those parameters, and test/other and test/vendor theirs.
  string flags(const string& faulty, const string& vendor = "delay_us: 9000") {
    scratch.write("space.yaml",
                  "- {kernel: test/faulty, " + faulty +
                      "}\n- {kernel: test/other, delay_us: 1000}\n- {kernel: cpu/flash}\n"
                      "- {kernel: test/vendor, " +
                      vendor + "}\n");
    return " --device cpu --search space.yaml --shape heads=1,seqlen=8,head_dim=16";
  }
  const string both = " --kernel test/faulty --kernel test/other";
};

TEST_F(Race, ANamedKernelThatIsWrongIsShownAndFailsOnlyAStrictRun) {
  const string command = "faulty-tune" + both + flags("fault: " + wrong);
  EXPECT_EQ(run(command), 0);
  EXPECT_THAT(out, AllOf(ContainsRegex("test/faulty .* wrong_result"),
                         HasSubstr("test/faulty: wrong_result on 1 shape")));
  EXPECT_EQ(rows_of(command + " --strict", 1).size(), 1U);
  const auto race = nlohmann::json::parse(out).at(0).at("race");
  EXPECT_EQ(race.at(0).at("status"), "wrong_result");
  EXPECT_EQ(race.at(1).at("ratio"), 1);
}

TEST_F(Race, StrictMindsOneBadConfigAmongGoodOnesButNoShapeThatAKernelRefuses) {
  EXPECT_EQ(run("faulty-tune --strict" + both + flags("fault: [0, " + wrong + "]")), 1);
  EXPECT_THAT(out, HasSubstr("1 other config wrong, crashed or hung"));
  EXPECT_EQ(
      run("faulty-tune --strict --kernel cpu/flash" + both + flags("fault: 0") + ",softcap=9"), 0);
  EXPECT_THAT(out, ContainsRegex("test/faulty .* unsupported: softcap"));
}

TEST_F(Race, BenchRunsEveryNamedKernelAndGivesEachItsRatio) {
  rows_of("faulty-tune" + both + flags("delay_us: 8000"));
  EXPECT_EQ(rows_of("faulty-bench" + both + flags("fault: 0")).at(0).kernel, "test/other");
  const auto race = nlohmann::json::parse(out).at(0).at("race");
  EXPECT_EQ(race.at(1).at("config").at("delay_us"), 8000);
  EXPECT_EQ(race.at(1).at("ratio"),
            race[1].at("median_us").get<double>() / race[0].at("median_us").get<double>());
}

TEST_F(Race, TuneRacesBaselinesAtTheirBestAndKeepsItsOwnWinners) {
  const string command =
      "faulty-tune --kernel test/faulty --baseline test/vendor --baseline test/faulty" +
      flags("delay_us: 500", "delay_us: [30000, 3000]");
  for (int again = 0; again < 2; ++again) {
    const auto rows = rows_of(command);
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_EQ(rows[1].config.at("delay_us"), 3000);
    EXPECT_TRUE(rows[2].baseline);
    EXPECT_THAT(err, HasSubstr("Speed-up over the fastest baseline"));
    EXPECT_THAT(sql("SELECT kernel, baseline FROM best_configs"), ElementsAre("test/faulty|0"));
  }
}

TEST_F(Race, APeerThatMissesTheToleranceIsMarkedAndItsTimeCounts) {
  const auto rows = rows_of("faulty-bench --strict --kernel test/other --baseline test/vendor" +
                            flags("fault: 0", "delay_us: 100, fault: " + wrong));
  EXPECT_EQ(rows.at(1).status, Status::wrong_result);
  EXPECT_THAT(rows.at(1).reason, HasSubstr("its time counts"));
  EXPECT_TRUE(rows.at(1).timing.has_value());
  EXPECT_EQ(nlohmann::json::parse(out).at(0).at("speedup_over"), "test/vendor");

  // Any other kernel gets no time, even as a baseline.
  const auto others =
      rows_of("faulty-bench --kernel test/other --baseline test/faulty" + flags("fault: " + wrong));
  EXPECT_FALSE(others.at(1).timing.has_value());
}

TEST_F(Race, CompareGatesAFamilyThatDoesNotWin) {
  rows_of("faulty-tune --db a.db" + both + flags("delay_us: 4000"));
  rows_of("faulty-tune --db b.db" + both + flags("delay_us: 40000"));
  rows_of("faulty-tune --db c.db" + both + flags("fault: " + wrong));
  rows_of("faulty-tune --db d.db --kernel test/other" + flags("fault: 0"));
  EXPECT_EQ(run("fmha-db compare a.db b.db --threshold 200"), 0);
  EXPECT_THAT(err, HasSubstr("test/faulty is slower"));
  EXPECT_EQ(run("fmha-db compare a.db b.db --kernel test/faulty"), 1);
  EXPECT_THAT(out, HasSubstr("1 slower"));
  EXPECT_EQ(run("fmha-db compare a.db c.db --kernel test/faulty"), 1);
  EXPECT_THAT(out, HasSubstr("1 broken"));
  EXPECT_EQ(run("fmha-db compare a.db d.db --kernel test/faulty --strict"), 1);
  EXPECT_EQ(run("fmha-db compare a.db b.db --kernel test/fawlty"), 2);
  EXPECT_THAT(err, HasSubstr("test/faulty"));
}

}  // namespace
}  // namespace fmha::test
