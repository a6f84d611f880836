// The results in results/, against today's kernel families.

#include <gmock/gmock.h>

#include <algorithm>

#include "device/cuda/discovery.hpp"
#include "input/results.hpp"
#include "input/shapes.hpp"
#include "input/source.hpp"
#include "kernels/families.hpp"
#include "problem/keys.hpp"
#include "select/choose.hpp"

namespace fmha {
namespace {

using testing::StartsWith;

class Shipped : public testing::TestWithParam<std::string> {
 protected:
  Shipped() { device.id.name = GetParam(); }

  Choice chosen(const Problem& problem, CacheMode cache, LoadMode load,
                const Families& families) const {
    return choose_config({problem, device}, families, nullptr, cache, load);
  }

  void expect_overall_winners(const std::string& table, CacheMode cache, LoadMode load) const {
    for (const Shape& shape : read_shape_table(table)) {
      SCOPED_TRACE(problem_key(shape.problem));
      // An export lists a problem's overall winner first.
      const auto winner = std::find_if(winners.begin(), winners.end(), [&](const Result& one) {
        return one.shape.problem == shape.problem && one.cache == cache && one.load == load;
      });
      ASSERT_NE(winner, winners.end());
      const Choice choice = chosen(shape.problem, cache, load, shipped_families());
      EXPECT_EQ(choice.family->name(), winner->kernel);
      EXPECT_EQ(choice.config, winner->config);
    }
  }

  DeviceInfo device = cuda::describe_architecture("sm_90");
  std::vector<Result> winners =
      parse_results(input::load_text(FMHA_SOURCE_DIR "/results/h200.json", {}), "h200.json");
};
INSTANTIATE_TEST_SUITE_P(, Shipped, testing::Values("NVIDIA H200", "NVIDIA H100 80GB HBM3"),
                         [](const auto& info) { return info.param.substr(7, 4); });

TEST_P(Shipped, EachFamilyRunsItsWinnerAsItWasMeasured) {
  ASSERT_FALSE(winners.empty());
  for (const Result& winner : winners) {
    SCOPED_TRACE(winner.kernel + " " + problem_key(winner.shape.problem));
    Families family = shipped_families();
    std::erase_if(family, [&](const auto& one) { return one->name() != winner.kernel; });
    const Choice choice = chosen(winner.shape.problem, winner.cache, winner.load, family);
    EXPECT_THAT(choice.source, StartsWith("shipped"));
    EXPECT_EQ(choice.config, winner.config);
  }
}

TEST_P(Shipped, EveryShapeOfTheTablesGetsItsOverallWinner) {
  for (const char* table : {"survey", "ladder", "prefill", "chunked", "models-prefill", "fused"}) {
    expect_overall_winners(table, CacheMode::warm, LoadMode::burst);
  }
  for (const char* table : {"decode", "models-decode", "serving"}) {
    expect_overall_winners(table, CacheMode::cold, LoadMode::burst);
  }
  expect_overall_winners("survey", CacheMode::warm, LoadMode::sustained);
}

}  // namespace
}  // namespace fmha
