// What can be known of the CUDA families without running them.

#include <gtest/gtest.h>

#include <filesystem>

#include "device/backends.hpp"
#include "device/cuda/discovery.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/shared_library.hpp"
#include "hopper/cost_model.hpp"
#include "hopper/waves.hpp"
#include "input/space.hpp"
#include "problem/keys.hpp"
#include "problem/tiling.hpp"
#include "tests/cuda/families.hpp"

namespace fmha::test {
namespace {

class WithNvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      static_cast<void>(cuda::compiler_version());
    } catch (const MissingLibrary& error) {
      if (std::getenv("CI") != nullptr) FAIL() << error.what();
      GTEST_SKIP() << error.what();
    }
  }
};
class Nvrtc : public WithNvrtc, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Nvrtc, testing::ValuesIn(cuda_family_folders()),
                         [](const auto& info) { return info.param; });

TEST(Targets, FromHopperOnHaveTheGpusOwnInstructions) {
  EXPECT_EQ(cuda::compile_target(cuda::describe_architecture("sm_89")), "sm_89");
  for (const std::string arch : {"sm_90", "sm_100", "sm_103", "sm_120", "sm_121"}) {
    EXPECT_EQ(cuda::compile_target(cuda::describe_architecture(arch)), arch + "a");
  }
}

TEST_P(Nvrtc, DefaultConfigsNeitherSpillNorSerialiseWgmma) {
  const auto family = cuda_family(GetParam());
  const bool is_hoppers = GetParam() == "hopper" || GetParam() == "serving";
  std::string lengths = GetParam() == "decode" ? "seqlen_q=1,seqlen_k=4096" : "seqlen_q=4096";
  if (GetParam() == "serving") lengths += ",layout=thd,page_size=16";
  const char* const every_feature =
      "head_dim=192,head_dim_v=128,mask=causal,window=99,softcap=30,sinks=true,lse=true,"
      "page_size=16,seqlens_q=[1 1 1 1],seqlens_k=[1 2 3 4]";
  for (const char* arch : {"sm_90", "sm_80"}) {
    const DeviceInfo device = cuda::describe_architecture(arch);
    if (is_hoppers && device.compute_capability < 90) continue;
    for (const char* variant :
         {"head_dim=64", "head_dim=64,mask=causal,dtype=bf16", "head_dim=128,dtype=bf16",
          "head_dim=128,mask=causal", "head_dim=256,mask=causal", every_feature}) {
      SCOPED_TRACE(std::string(arch) + " " + variant);
      const Problem problem =
          parse_problem_key("batch=4,heads=32,kv_heads=8," + lengths + "," + variant);
      const Task task{problem, device};
      ASSERT_EQ(family->unsupported(task), std::nullopt);
      const Config config = family->complete(task, {});
      ASSERT_EQ(family->infeasible(task, config), std::nullopt);
      const Binary binary = cuda::compile(family->program(task, config).value_or(Program{{{}}}));
      // The figure for spills means nothing unless ptxas has spoken of them.
      ASSERT_PRED_FORMAT2(testing::IsSubstring, "bytes spill stores", binary.log);
      const Resources resources = cuda::resources_in(binary.log);
      EXPECT_EQ(resources.spill_bytes, 0) << config_text(config);
      EXPECT_EQ(resources.warning, "") << config_text(config);
      EXPECT_NE(binary.assembly.find(is_hoppers ? "wgmma.mma_async" : "mma.sync"),
                std::string::npos);
    }
  }
}

TEST_P(Nvrtc, AnOddGroupWithManySplitsDoesNotSpill) {
  const auto family = cuda_family(GetParam());
  for (const std::string head_dim : {"64", "128", "256"}) {
    const Problem problem = parse_problem_key(
        "heads=28,kv_heads=4,seqlen_q=16,seqlen_k=16384,mask=causal,head_dim=" + head_dim);
    const Task task{problem, cuda::describe_architecture("sm_90")};
    const Config config = family->complete(task, {});
    const Binary binary = cuda::compile(family->program(task, config).value_or(Program{{{}}}));
    ASSERT_PRED_FORMAT2(testing::IsSubstring, "bytes spill stores", binary.log);
    EXPECT_EQ(cuda::resources_in(binary.log).spill_bytes, 0) << config_text(config);
  }
}

TEST_P(Nvrtc, EveryPairOfHeadDimsHasAFeasibleDefault) {
  const auto family = cuda_family(GetParam());
  for (const char* arch : {"sm_90", "sm_80", "sm_89"}) {
    const DeviceInfo device = cuda::describe_architecture(arch);
    for (const std::string keys :
         {"seqlen_q=1", "seqlen_q=16", "seqlen_q=4096",
          "seqlen_q=16,mask=causal,window=9,softcap=9,page_size=16,seqlens_k=[1 2 3 4]",
          "seqlen_q=4096,mask=causal,window=9,softcap=9,page_size=16,seqlens_k=[1 2 3 4]"}) {
      Problem problem =
          parse_problem_key("batch=4,heads=32,kv_heads=8,seqlen_k=4096,head_dim=8," + keys);
      const Task task{problem, device};
      for (int pair = 0; pair < 32 * 32 && !family->unsupported(task); ++pair) {
        problem.head_dim = 8 + pair / 32 * 8;
        problem.head_dim_v = 8 + pair % 32 * 8;
        ASSERT_EQ(family->infeasible(task, family->complete(task, {})), std::nullopt)
            << arch << " " << problem_key(problem);
      }
    }
  }
}

TEST_P(Nvrtc, Fp8AndWideHeadsHaveFeasibleDefaults) {
  const auto family = cuda_family(GetParam());
  int supported = 0;
  for (const char* arch : {"sm_90", "sm_80", "sm_89"}) {
    const DeviceInfo device = cuda::describe_architecture(arch);
    for (const std::string format : {"kv_dtype=fp8", "dtype=fp8", "dtype=bf16", "shared_kv=true"}) {
      for (const char* keys :
           {",seqlen_q=1", ",seqlen_q=4096", ",seqlen_q=4096,deterministic=true",
            ",seqlen_q=64,deterministic=true,mask=causal,window=9,softcap=9,alibi=true,layout=thd",
            ",seqlen_q=16,mask=causal,window=9,softcap=9,alibi=true,page_size=16,layout=thd",
            ",seqlen_q=4096,mask=causal,window=9,softcap=9,alibi=true,seqlens_k=[1 2 3 4]"}) {
        Problem problem = parse_problem_key(
            "batch=4,heads=32,kv_heads=8,seqlen_k=4096,head_dim=16," + format + keys);
        const Task task{problem, device};
        for (int pair = 0; pair < 36 * 32; ++pair) {
          problem.head_dim = 16 + pair / 32 * 16;
          problem.head_dim_v = 16 + pair % 32 * 16;
          if (problem.shared_kv && problem.head_dim_v > problem.head_dim) continue;
          if (family->unsupported(task)) continue;
          ++supported;
          ASSERT_EQ(family->infeasible(task, family->complete(task, {})), std::nullopt)
              << arch << " " << problem_key(problem);
        }
      }
    }
  }
  EXPECT_GT(supported, 1000);
}

TEST_F(WithNvrtc, HoppersFp8AndWideDefaultsKeepTheirArraysInRegisters) {
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  for (const auto& [folder, keys] : std::vector<std::pair<std::string, std::string>>{
           {"hopper", "kv_heads=32,seqlen_q=4096,head_dim=128,dtype=fp8"},
           {"serving", "kv_heads=8,seqlen_q=512,head_dim=128,kv_dtype=fp8,page_size=16,layout=thd"},
           {"serving", "kv_heads=1,seqlen_q=1,head_dim=576,head_dim_v=512,shared_kv=true"},
           {"serving", "kv_heads=4,seqlen_q=4096,head_dim=512,mask=causal"}}) {
    SCOPED_TRACE(keys);
    const auto family = cuda_family(folder);
    const Problem problem = parse_problem_key("batch=4,heads=32,seqlen_k=4096," + keys);
    const Task task{problem, device};
    const Binary binary =
        cuda::compile(family->program(task, family->complete(task, {})).value_or(Program{{{}}}));
    ASSERT_PRED_FORMAT2(testing::IsSubstring, "bytes spill stores", binary.log);
    const Resources resources = cuda::resources_in(binary.log);
    // With both ways to take an FP8 cache in one kernel, a few words are spilled between jobs.
    EXPECT_LE(resources.spill_bytes, problem.kv_dtype == DType::fp8 ? 32 : 0);
    EXPECT_EQ(resources.warning, "");
    EXPECT_EQ(binary.assembly.find(".f32.e4m3.e4m3") != std::string::npos,
              problem.dtype == DType::fp8);
  }
}

TEST_F(WithNvrtc, TheBackwardDefaultsKeepTheirArraysInRegisters) {
  const auto family = cuda_family("backward");
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  for (const std::string variant :
       {"head_dim=64,mask=causal", "head_dim=128", "head_dim=256,mask=causal",
        "head_dim=192,head_dim_v=128,mask=causal,layout=thd",
        "head_dim=128,window=99,window_right=3,softcap=30,sinks=true,alibi=true,layout=thd"}) {
    SCOPED_TRACE(variant);
    const Problem problem = parse_problem_key(
        "op=attention_backward,batch=8,heads=8,kv_heads=2,seqlen_q=4096," + variant);
    const Task task{problem, device};
    const Program program =
        family->program(task, family->complete(task, {})).value_or(Program{{{}}});
    const Resources resources = cuda::resources_in(cuda::compile(program).log);
    // Those of the largest of its three kernels: 65536 over 384 threads.
    EXPECT_EQ(resources.registers, 168);
    // A packed batch spills a few words, outside the computing warps' loop.
    EXPECT_LE(resources.spill_bytes, problem.layout == Layout::thd ? 40 : 0);
    EXPECT_EQ(resources.warning, "");
  }
}

TEST(CudaBackward, EveryPairOfHeadDimsHasAFeasibleDefault) {
  const auto family = cuda_family("backward");
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  for (const std::string keys : {"", ",mask=causal,window=9,softcap=9,alibi=true,layout=thd"}) {
    Problem problem = parse_problem_key(
        "op=attention_backward,heads=6,kv_heads=2,seqlen_q=4096,head_dim=8" + keys);
    const Task task{problem, device};
    for (int pair = 0; pair < 32 * 32; ++pair) {
      problem.head_dim = 8 + pair / 32 * 8;
      problem.head_dim_v = 8 + pair % 32 * 8;
      ASSERT_EQ(family->infeasible(task, family->complete(task, {})), std::nullopt)
          << problem_key(problem);
    }
  }
}

TEST(CudaBackward, SplitsAGroupOnlyIfItsKeysCannotFillTheGpu) {
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  const auto splits = [&](const std::string& sizes) {
    const Problem problem = parse_problem_key("op=attention_backward,head_dim=128," + sizes);
    return cuda_family("backward")->complete({problem, device}, {}).at("splits");
  };
  EXPECT_EQ(splits("heads=32,kv_heads=1,seqlen_q=2048"), 8);
  EXPECT_EQ(splits("heads=7,kv_heads=1,seqlen_q=2048"), 7);
  EXPECT_EQ(splits("heads=1,seqlen_q=2048"), 1);
  EXPECT_EQ(splits("batch=2,heads=32,kv_heads=8,seqlen_q=4096,mask=causal"), 1);
}

TEST(CudaHopper, SplitsTheLastWaveOnlyIfItIsPartlyEmptyAndItsKeysAreMany) {
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  ASSERT_EQ(device.id.units, 132);
  const auto splits = [&](const std::string& keys, int asked) {
    const Problem problem = parse_problem_key("head_dim=128," + keys);
    const hopper::Plan plan{.tile_m = 128, .tile_n = 128, .occupancy = 1, .packed_heads = 1};
    const Task task{problem, device};
    return asked == 0 ? cheapest_splits(task, plan) : waves_of(task, plan, asked).splits;
  };
  EXPECT_EQ(splits("heads=32,seqlen_q=128,seqlen_k=16384", 0), 4);
  EXPECT_EQ(splits("heads=32,seqlen_q=640,seqlen_k=16384,mask=causal", 0), 4);
  EXPECT_EQ(splits("heads=32,seqlen_q=128,seqlen_k=512", 0), 1);
  EXPECT_EQ(splits("heads=32,seqlen_q=128,seqlen_k=16384,mask=causal,window=256", 0), 1);
  EXPECT_EQ(splits("heads=32,seqlen_q=4096", 0), 1);
  EXPECT_EQ(splits("heads=5,seqlen_q=4096,mask=causal", 0), 1);

  EXPECT_EQ(splits("heads=32,seqlen_q=128,seqlen_k=512", 3), 3);
  EXPECT_EQ(splits("heads=131,seqlen_q=128", 16), 4);
  EXPECT_EQ(splits("heads=132,seqlen_q=128", 16), 1);
}

TEST(CudaHopper, PacksAWholeGroupWhereThatSavesJobs) {
  const auto packed = [](const std::string& sizes, int tile_m) {
    return hopper_packed_heads(parse_problem_key("kv_heads=1,head_dim=64," + sizes), tile_m);
  };
  EXPECT_EQ(packed("heads=7,seqlen_q=8,seqlen_k=4096", 64), 7);     // 1 job against 7.
  EXPECT_EQ(packed("heads=7,seqlen_q=2048", 128), 1);               // 114 against 112.
  EXPECT_EQ(packed("heads=7,seqlen_q=200,seqlen_k=4096", 128), 7);  // 12 against 14,
  EXPECT_EQ(packed("heads=7,seqlen_q=200", 128), 1);                // which few keys do not repay.
  EXPECT_EQ(packed("heads=12,seqlen_q=64,seqlen_k=4096", 128), 4);  // 7 against 6.
  EXPECT_EQ(packed("heads=32,seqlen_q=1,seqlen_k=4096", 64), 32);
  EXPECT_EQ(packed("heads=96,seqlen_q=1,seqlen_k=4096", 128), 16);
  // The cases that verify skewed warps.
  EXPECT_EQ(packed("heads=7,seqlen_q=41,seqlen_k=150", 128), 7);
  EXPECT_EQ(packed("heads=3,seqlen_q=100,seqlen_k=290", 192), 3);
  EXPECT_EQ(packed("heads=48,seqlen_q=2,seqlen_k=200", 128), 48);
  EXPECT_EQ(packed("heads=5,seqlen_q=130,seqlen_k=2100", 128), 5);
}

TEST(CudaHopper, ReportsTheRegistersOfItsMainKernel) {
  const std::string log =
      "Compiling entry function 'merge' for 'sm_90a'\n0 bytes spill stores\nUsed 128 registers\n"
      "Compiling entry function 'attention' for 'sm_90a'\n0 bytes spill stores\nUsed 96 "
      "registers\n";
  EXPECT_EQ(resources_of(DeviceKind::cuda, {.log = log}).registers, 96);
}

TEST(CudaHopper, RefusesAProductThatIsWiderThanItsRegistersAtLaunch) {
  const auto family = cuda_family("hopper");
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  const auto reason = [&](const std::string& head_dim, int tile_n) {
    const Problem problem = parse_problem_key("heads=1,seqlen_q=512,head_dim=" + head_dim);
    const Task task{problem, device};
    return family->infeasible(
        task, family->complete(task, {{"tile_m", 64}, {"tile_n", tile_n}, {"occupancy", 2}}));
  };
  // ptxas asks for the same number.
  const std::string refusal =
      "needs 134 registers a thread; occupancy 2 with 256 threads leaves 128";
  EXPECT_EQ(reason("192", 16), std::nullopt);
  EXPECT_EQ(reason("208", 16), refusal);
  EXPECT_EQ(reason("16", 208), refusal);
}

TEST(CudaMma, RefusesATileThatItsThreadsCannotCopyEvenly) {
  const auto family = cuda_family("mma");
  const Problem problem = parse_problem_key("heads=1,seqlen_q=512,head_dim=64");
  const DeviceInfo device = cuda::describe_architecture("sm_80");
  const Task task{problem, device};
  const Config config = family->complete(task, {{"tile_m", 256}, {"tile_n", 48}});
  EXPECT_EQ(family->infeasible(task, config),
            "tile_n (48) must be a multiple of 32 from 32 to 256");
}

TEST(CudaDecode, RefusesAClusterThatTheGpuCannotForm) {
  const auto family = cuda_family("decode");
  const Problem problem = parse_problem_key("heads=8,seqlen_q=1,seqlen_k=4096,head_dim=64");
  const auto reason = [&](const char* arch, int splits) {
    const DeviceInfo device = cuda::describe_architecture(arch);
    const Task task{problem, device};
    return family->infeasible(task, family->complete(task, {{"cluster", 1}, {"splits", splits}}));
  };
  EXPECT_EQ(reason("sm_90", 8), std::nullopt);
  EXPECT_EQ(reason("sm_90", 16), "splits (16) must be 2, 4 or 8 in a cluster");
  EXPECT_EQ(reason("sm_89", 8), "cluster (1) needs sm_90 or later, not sm_89");
}

TEST(CudaFamilies, CarryOverTilesToNearShapesOnlyAndNeverSplits) {
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  const auto carried = [&](const char* folder, const std::string& from, const std::string& to,
                           const Config& config) {
    const std::string common = "heads=32,head_dim=128,";
    const Problem problem = parse_problem_key(common + to);
    return cuda_family(folder)->carry_over({problem, device}, parse_problem_key(common + from),
                                           config);
  };
  const Config tall{{"tile_m", 192}};
  EXPECT_EQ(carried("hopper", "seqlen_q=1024", "seqlen_q=1500", {{"tile_m", 192}, {"splits", 2}}),
            tall);
  EXPECT_EQ(carried("hopper", "seqlen_q=4096", "batch=9,seqlen_q=65536", tall), tall);
  EXPECT_EQ(carried("hopper", "seqlen_q=1024", "seqlen_q=1,seqlen_k=1024", tall), std::nullopt);
  EXPECT_EQ(carried("hopper", "seqlen_q=256", "batch=9,seqlen_q=256", tall), std::nullopt);
  EXPECT_EQ(carried("hopper", "seqlen_q=256", "seqlen_q=256,softcap=9,mask=causal,window=9",
                    {{"tile_n", 160}, {"q_registers", 1}}),
            Config{});

  const Config split{{"splits", 2}};
  const std::string step = "seqlen_q=1,seqlen_k=1024";
  EXPECT_EQ(carried("decode", step, step + ",page_size=16", split), split);
  EXPECT_EQ(carried("decode", step, "seqlen_q=1,seqlen_k=2048", split), Config{});
}

/// A point may be infeasible for a shape, but must be made of the family's parameters.
void expect_points_complete(const Family& family, const Task& task,
                            const std::vector<Config>& points) {
  std::vector<std::string> parameters = family.parameters();
  std::ranges::sort(parameters);
  bool any_feasible = points.empty();
  for (const Config& point : points) {
    const Config config = family.complete(task, point);
    std::vector<std::string> names;
    for (const auto& [name, value] : config) names.push_back(name);
    ASSERT_EQ(names, parameters) << config_text(point);
    EXPECT_TRUE(std::ranges::includes(config, point)) << config_text(point) << " was changed";
    any_feasible |= !family.infeasible(task, config);
  }
  EXPECT_TRUE(any_feasible);
}

TEST(ShippedSpaces, EveryPointIsAConfigOfItsFamily) {
  const Families families = shipped_families();
  std::vector<FamilyParameters> known;
  for (const auto& family : families) known.push_back({family->name(), family->parameters()});
  const DeviceInfo gpu = cuda::describe_architecture("sm_90");
  const DeviceInfo cpu{.id = {.units = 2}};

  for (const auto& file : std::filesystem::directory_iterator(FMHA_SOURCE_DIR "/search")) {
    const Space space = Space::read(file.path(), known);
    std::size_t points_seen = 0;
    for (const char* shape : {"seqlen_q=4096,head_dim=64", "seqlen_q=512,head_dim=128,mask=causal",
                              "seqlen_q=1,seqlen_k=8192,head_dim=64",
                              "seqlen_q=4,seqlen_k=8192,head_dim=128,mask=causal"}) {
      const Problem problem = parse_problem_key(std::string("heads=32,kv_heads=8,") + shape);
      for (std::size_t i = 0; i < families.size(); ++i) {
        const Family& family = *families[i];
        const Task task{problem, family.device_kind() == DeviceKind::cuda ? gpu : cpu};
        if (family.is_baseline() || family.unsupported(task)) continue;
        SCOPED_TRACE(file.path().string() + " " + family.name() + " " + shape);
        const std::vector<Config> points = space.points(known[i], problem);
        expect_points_complete(family, task, points);
        points_seen += points.size();
      }
    }
    EXPECT_GT(points_seen, 0U) << file.path();
  }
}

}  // namespace
}  // namespace fmha::test
