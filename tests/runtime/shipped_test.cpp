// The results in results/, against today's kernel families.

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "device/cuda/discovery.hpp"
#include "input/results.hpp"
#include "input/shapes.hpp"
#include "input/source.hpp"
#include "kernels/families.hpp"
#include "kernels/shipped_family.hpp"
#include "problem/keys.hpp"
#include "select/choose.hpp"

namespace fmha {
namespace {

using testing::Contains;
using testing::StartsWith;

std::vector<Result> winners_in(const std::string& file) {
  return parse_results(input::load_text(FMHA_SOURCE_DIR "/results/" + file, {}), file);
}

/// A card's name, and the file whose winners it should run.
class Shipped : public testing::TestWithParam<std::pair<std::string, std::string>> {
 protected:
  Shipped() { device.id.name = GetParam().first; }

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
  std::vector<Result> winners = winners_in(GetParam().second);
};
INSTANTIATE_TEST_SUITE_P(, Shipped,
                         testing::Values(std::pair("NVIDIA H200", "h200.json"),
                                         std::pair("NVIDIA H100 80GB HBM3", "h100.json"),
                                         std::pair("NVIDIA H800", "h200.json")),
                         [](const auto& info) { return info.param.first.substr(7, 4); });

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
  for (const char* table :
       {"survey", "ladder", "prefill", "chunked", "models-prefill", "fused", "fp8"}) {
    expect_overall_winners(table, CacheMode::warm, LoadMode::burst);
  }
  for (const char* table : {"decode", "models-decode", "serving", "serving-fp8", "mla"}) {
    expect_overall_winners(table, CacheMode::cold, LoadMode::burst);
  }
}

TEST_P(Shipped, UnderSustainedLoadEveryCardGetsTheWinnersOfTheOneThatRanSo) {
  winners = winners_in("h200.json");
  expect_overall_winners("survey", CacheMode::warm, LoadMode::sustained);
}

class Untuned : public testing::Test {
 protected:
  Choice chosen(const Problem& problem) const {
    return choose_config({problem, device}, families, nullptr, CacheMode::warm, LoadMode::burst);
  }

  /// "cuda/hopper 64x64x2": tile_m, tile_n and occupancy.
  std::string tiles_for(const std::string& key) const {
    const Choice choice = chosen(parse_problem_key(key + ",dtype=bf16"));
    std::string text = choice.family->name();
    for (const std::string name : {"tile_m", "tile_n", "occupancy"}) {
      if (!choice.config.contains(name)) continue;
      text += (name == "tile_m" ? " " : "x") + std::to_string(choice.config.at(name));
    }
    return text;
  }

  DeviceInfo device = cuda::describe_architecture("sm_90");
  Families families = shipped_families();
};

// On an H200 each of these was the fastest by a tenth or more.
TEST_F(Untuned, TheCostModelFindsTheClearWinners) {
  EXPECT_EQ(tiles_for("batch=151,heads=12,seqlen_q=33,head_dim=64"), "cuda/hopper 64x64x2");
  EXPECT_EQ(tiles_for("batch=4,heads=8,seqlen_q=881,head_dim=64"), "cuda/hopper 256x64x1");
  EXPECT_EQ(tiles_for("batch=11,heads=12,seqlen_q=176,seqlen_k=4102,head_dim=64,mask=causal"),
            "cuda/hopper 192x128x1");
  EXPECT_EQ(
      tiles_for("batch=5,heads=32,kv_heads=8,seqlen_q=107,seqlen_k=804,head_dim=128,mask=causal"),
      "cuda/hopper 192x64x1");
}

// On an H200 each took a tenth less time, or better, than with 128 keys a stage.
TEST_F(Untuned, DecodingEvensOutTheMultiprocessorsLoads) {
  EXPECT_EQ(tiles_for("batch=10,heads=32,kv_heads=8,seqlen_q=1,seqlen_k=2005,head_dim=128"),
            "cuda/decode 16x64x3");
  EXPECT_EQ(tiles_for("batch=14,heads=32,seqlen_q=1,seqlen_k=383,head_dim=64"),
            "cuda/decode 16x64x3");
  EXPECT_EQ(tiles_for("batch=60,heads=16,kv_heads=4,seqlen_q=1,seqlen_k=177,head_dim=256"),
            "cuda/decode 16x64x2");
}

// On an H200 clusters of 8 took 28% and 18% longer.
TEST_F(Untuned, ClustersMustFitTheGpcsAndLoadThemEvenly) {
  const auto config = [&](const std::string& sizes) {
    return chosen(parse_problem_key("seqlen_q=1,head_dim=256," + sizes)).config;
  };
  EXPECT_EQ(config("batch=4,heads=28,kv_heads=4,seqlen_k=6725").at("splits"), 4);
  EXPECT_EQ(config("heads=12,seqlen_k=20653").at("cluster"), 0);
}

TEST_F(Untuned, AFamilyYieldsWhereALaterOneIsFaster) {
  EXPECT_THAT(tiles_for("heads=32,seqlen_q=26,seqlen_k=748,head_dim=64"),
              StartsWith("cuda/decode"));
  EXPECT_THAT(tiles_for("heads=12,seqlen_q=155,seqlen_k=3466,head_dim=256"),
              StartsWith("cuda/hopper"));
  // On an H200 cuda/decode took over twice as long on each of these.
  for (const std::string sizes :
       {"seqlen_q=1,seqlen_k=8611,head_dim=256", "seqlen_q=4,seqlen_k=9668,head_dim=64",
        "batch=4,seqlen_q=8,seqlen_k=1233,head_dim=128"}) {
    EXPECT_THAT(tiles_for("heads=28,kv_heads=4,mask=causal," + sizes), StartsWith("cuda/hopper"));
  }
}

// On an H200 each of these was the fastest by a tenth or more.
TEST_F(Untuned, AnOddGroupGetsTheTilesThatItsPackedRowsFill) {
  const auto chunk = [&](const std::string& sizes) {
    return tiles_for("heads=28,kv_heads=4,mask=causal," + sizes);
  };
  EXPECT_EQ(chunk("batch=10,seqlen_q=26,seqlen_k=2777,head_dim=256"), "cuda/hopper 64x64x1");
  EXPECT_EQ(chunk("batch=10,seqlen_q=38,seqlen_k=6716,head_dim=256"), "cuda/hopper 128x64x1");
  EXPECT_EQ(chunk("batch=12,seqlen_q=99,seqlen_k=856,head_dim=128"), "cuda/hopper 64x64x2");
  EXPECT_EQ(chunk("batch=5,seqlen_q=351,seqlen_k=2040,head_dim=128"), "cuda/hopper 192x64x1");
  EXPECT_EQ(chunk("batch=8,seqlen_q=49,seqlen_k=5160,head_dim=64"), "cuda/hopper 192x128x1");
}

// On an H100 tiles of 64 rows took twice as long as the tallest here.
TEST_F(Untuned, RowsThatEndWithinASectorGetTallTiles) {
  EXPECT_THAT(tiles_for("batch=6,heads=10,seqlen_q=1359,head_dim=40,layout=bshd"),
              testing::AnyOf("cuda/hopper 192x128x1", "cuda/hopper 256x64x1"));
}

TEST_F(Untuned, EveryOddGroupHasAFeasibleDefault) {
  for (const std::string feature :
       {"lse=true", "kv_dtype=fp8", "page_size=1", "page_size=16", "window=100", "softcap=30",
        "alibi=true", "deterministic=true", "head_dim_v=32", "seqlens_k=[900 5000]"}) {
    for (const char* sizes : {"heads=6,seqlen_q=1", "heads=14,seqlen_q=8", "heads=14,seqlen_q=70",
                              "heads=600,seqlen_q=3"}) {
      for (Problem problem = parse_problem_key(
               feature + ",batch=2,kv_heads=2,seqlen_k=5000,head_dim=16,mask=causal," + sizes);
           problem.head_dim <= 256; problem.head_dim += 16) {
        if (!feature.starts_with("head_dim_v")) problem.head_dim_v = problem.head_dim;
        const Choice choice = default_choice({problem, device}, families);
        EXPECT_EQ(choice.family->infeasible({problem, device}, choice.config), std::nullopt)
            << problem_key(problem);
      }
    }
  }
}

// On an H100 the first two took 7% and 5% less time than with more splits.
TEST_F(Untuned, NarrowHeadsAreSplitNoFurtherThanTheMemoryNeeds) {
  const auto splits = [&](double gbps, const std::string& sizes) {
    device.memory_gbps = gbps;
    return chosen(parse_problem_key("heads=32,seqlen_q=1,head_dim=64," + sizes))
        .config.at("splits");
  };
  EXPECT_EQ(splits(3352, "batch=2,seqlen_k=13908"), 1);
  EXPECT_EQ(splits(3352, "batch=4,kv_heads=8,seqlen_k=11315"), 2);
  EXPECT_EQ(splits(3352, "batch=2,seqlen_k=2000"), 4);
  EXPECT_EQ(splits(4814, "batch=2,seqlen_k=13908"), 4);
}

// On an H100 the first two took a tenth longer if sorted, and the others if only their last wave
// was.
TEST_F(Untuned, MaskedJobsAreSortedUnlessTheyAreAlikeOrMemoryBoundsThem) {
  const auto options = [&](const std::string& sizes) {
    const Problem problem = parse_problem_key(sizes + ",mask=causal,dtype=bf16");
    const Choice choice = chosen(problem);
    return choice.family->program({problem, device}, choice.config)->options;
  };
  EXPECT_THAT(options("batch=23,heads=12,seqlen_q=367,head_dim=256"), Contains("-DSORTS_JOBS=0"));
  EXPECT_THAT(options("batch=13,heads=12,seqlen_q=100,seqlen_k=956,head_dim=128"),
              Contains("-DSORTS_JOBS=0"));
  // Jobs of nearly one length gain nothing by it.
  EXPECT_THAT(options("heads=32,kv_heads=8,seqlen_q=256,seqlen_k=4096,head_dim=128"),
              Contains("-DSORTS_JOBS=0"));
  EXPECT_THAT(options("heads=32,seqlen_q=1024,head_dim=128"), Contains("-DSORTS_JOBS=1"));
  EXPECT_THAT(options("heads=32,seqlen_q=8192,head_dim=128"), Contains("-DSORTS_JOBS=1"));
}

TEST_F(Untuned, OnlyALargeRaggedBatchIsScheduledByItsLengths) {
  const std::string step =
      "heads=32,kv_heads=8,seqlen_q=1,head_dim=128,mask=causal,page_size=16,seqlens_k=[1 2 3 4]";
  EXPECT_THAT(tiles_for(step + ",seqlen_k=2048"), StartsWith("cuda/decode"));
  EXPECT_THAT(tiles_for(step + ",seqlen_k=65536"), StartsWith("cuda/serving"));
}

TEST_F(Untuned, AGrowingCacheMeetsFewPrograms) {
  for (const std::string heads :
       {"heads=32,kv_heads=8", "heads=12", "heads=16,kv_heads=1", "heads=28,kv_heads=4"}) {
    for (const char* batch : {",batch=1", ",batch=3", ",batch=64"}) {
      Problem problem = parse_problem_key(heads + batch + ",seqlen_q=1,head_dim=128");
      std::set<std::vector<std::string>> programs;
      for (; problem.seqlen_k <= 131072; problem.seqlen_k += problem.seqlen_k / 8 + 1) {
        const Choice choice = chosen(problem);
        programs.insert(choice.family->program({problem, device}, choice.config)->options);
      }
      EXPECT_LE(programs.size(), 8) << heads << batch;
    }
  }
}

TEST_F(Untuned, AConfigForFewerKeysKeepsItsProgram) {
  for (const std::string sizes :
       {"heads=32,kv_heads=8,seqlen_q=4", "heads=24,kv_heads=1,seqlen_q=10"}) {
    for (const auto& family : families) {
      const Problem most = parse_problem_key(sizes + ",seqlen_k=8192,head_dim=64,mask=causal");
      const Task task{most, device};
      if (family->is_baseline() || !family->runs_on(device.kind) || family->unsupported(task))
        continue;
      const Config own = family->complete(task, {});
      const Config config = dynamic_cast<const ShippedFamily&>(*family).for_fewer_keys(task, own);
      for (Problem fewer = most; fewer.seqlen_k > 0; fewer.seqlen_k /= 2) {
        EXPECT_EQ(family->infeasible({fewer, device}, config), std::nullopt);
        EXPECT_EQ(family->program({fewer, device}, config)->options,
                  family->program(task, own)->options)
            << family->name() << " with " << fewer.seqlen_k << " keys";
      }
    }
  }
}

}  // namespace
}  // namespace fmha
