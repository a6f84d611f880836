// What a row is said to waste, against what its kernel does under the emulator.

#include "problem/tiling.hpp"

#include "input/space.hpp"
#include "problem/keys.hpp"
#include "tests/cuda/rig.hpp"
#include "tests/emulator/lanes.hpp"

namespace fmha::test {
namespace {

class Tiling : public Kernels {
 protected:
  void expect_as_emulated(const Problem& problem, const Config& given) {
    const Config config = family_->complete({problem, rig_.info}, given);
    SCOPED_TRACE(problem_key(problem) + " " + config_text(config));
    Trial trial(rig_, problem);
    LoadedKernel loaded = trial.load(*family_, config);
    emulator::tally() = {};
    std::ignore = trial.measurer().outputs(loaded);
    const emulator::Tally done = emulator::tally();

    const TiledWork said = tiled_work_of({.shape = {"", problem},
                                          .device = rig_.info.id,
                                          .kernel = family_->name(),
                                          .config = config})
                               .value_or(TiledWork{});
    EXPECT_EQ(said.flops, done.matrix_flops);
    EXPECT_EQ(said.threads, done.threads / done.blocks);
    EXPECT_EQ(said.blocks.value_or(done.blocks), done.blocks);
    EXPECT_EQ(said.flops - said.masked_flops - said.padding_flops, flops_of(problem));
  }
};
INSTANTIATE_TEST_SUITE_P(, Tiling, testing::Values("decode", "hopper", "mma"), Kernels::name);

TEST_P(Tiling, CountsTheBlocksAndProductsThatRun) {
  Dice dice(shuffle_seed());
  for (int cases = 0; cases < 6;) {
    const Problem problem = random_attention(dice);
    if (!supports(problem)) continue;
    Config config = random_config(dice, *family_, {problem, rig_.info});
    if (GetParam() == "hopper") config["splits"] = 1;
    expect_as_emulated(problem, config);
    ++cases;
  }
}

TEST_P(Tiling, CountsTheRowsThatAnOddGroupLeavesUnused) {
  const Config config = GetParam() == "hopper" ? Config{{"splits", 1}, {"tile_n", 16}} : Config{};
  const std::string queries = GetParam() == "decode" ? "9" : "43";
  expect_as_emulated(
      parse_problem_key(
          "heads=5,kv_heads=1,seqlen_k=600,head_dim=64,mask=causal,window=30,seqlen_q=" + queries),
      config);
}

TEST_P(Tiling, CountsAHeadThatEndsInHalfAStep) {
  const Config config = GetParam() == "hopper" ? Config{{"splits", 1}} : Config{};
  expect_as_emulated(parse_problem_key("heads=1,seqlen_q=9,seqlen_k=70,head_dim=72"), config);
}

}  // namespace
}  // namespace fmha::test
