// The results in results/, against today's kernel families.

#include <gmock/gmock.h>

#include <algorithm>

#include "device/cuda/discovery.hpp"
#include "input/results.hpp"
#include "input/shapes.hpp"
#include "input/source.hpp"
#include "kernels/families.hpp"
#include "problem/keys.hpp"
#include "runtime/choose.hpp"

namespace fmha {
namespace {

using testing::StartsWith;

class Shipped : public testing::TestWithParam<std::string> {
 protected:
  Shipped() { device.id.name = GetParam(); }

  Choice chosen(const Problem& problem, CacheMode cache, const Families& families) const {
    return choose_config({problem, device}, families, nullptr, cache, LoadMode::burst);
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
    const Choice choice = chosen(winner.shape.problem, winner.cache, family);
    EXPECT_THAT(choice.source, StartsWith("shipped"));
    EXPECT_EQ(choice.config, winner.config);
  }
}

TEST_P(Shipped, EveryShapeOfTheAttentionTablesGetsItsOverallWinner) {
  for (const std::string table :
       {"survey", "ladder", "prefill", "chunked", "decode", "models-prefill", "models-decode"}) {
    const CacheMode cache = table.ends_with("decode") ? CacheMode::cold : CacheMode::warm;
    for (const Shape& shape : read_shape_table(table)) {
      SCOPED_TRACE(problem_key(shape.problem));
      // An export lists a problem's overall winner first.
      const auto winner = std::find_if(winners.begin(), winners.end(), [&](const Result& one) {
        return one.shape.problem == shape.problem && one.cache == cache;
      });
      ASSERT_NE(winner, winners.end());
      const Choice choice = chosen(shape.problem, cache, shipped_families());
      EXPECT_EQ(choice.family->name(), winner->kernel);
      EXPECT_EQ(choice.config, winner->config);
    }
  }
}

}  // namespace
}  // namespace fmha
