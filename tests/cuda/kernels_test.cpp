// The tests that run both under the emulator and on a GPU.

#include <cstring>

#include "input/space.hpp"
#include "problem/keys.hpp"
#include "tests/cuda/cases.hpp"
#include "tests/cuda/rig.hpp"
#include "tests/support/known_faults.hpp"
#include "tests/support/random_attention.hpp"

namespace fmha::test {
TEST_P(Kernels, AgreeWithTheReferenceOnOddShapes) {
  int cases_run = 0;
  for (const auto& [shape, family, config, gpu_only] : kernel_cases()) {
    const Problem problem = parse_problem_key(shape);
    const bool applies = family.empty() ? supports(problem) : family == GetParam();
    if (!applies || (gpu_only && rig_.is_emulated)) continue;
    const Config given = config.empty() ? Config{} : parse_config_argument(config);
    EXPECT_EQ(Trial(rig_, problem).failure_of(*family_, given), "");
    ++cases_run;
  }
  EXPECT_GT(cases_run, 0);
}

TEST_P(Kernels, AgreeWithTheReferenceOnRandomShapesAndConfigs) {
  const int cases = rig_.is_emulated ? 8 : 25;
  EXPECT_EQ(check_random(random_attention, cases), cases);
}

TEST_P(Kernels, AgreeWithTheReferenceOnRandomFp8Shapes) {
  const int cases = rig_.is_emulated ? 4 : 15;
  EXPECT_EQ(check_random(random_fp8_attention, cases), cases);
}

TEST_P(Kernels, AgreeWithTheReferenceOnRandomLongFp8Shapes) {
  const int cases = !rig_.is_emulated ? 15 : GetParam() == "hopper" ? 5 : 1;
  // On the emulator's small GPU, cuda/decode takes no prefill.
  const bool is_refused = rig_.is_emulated && GetParam() == "decode";
  EXPECT_EQ(check_random(random_long_fp8_attention, cases), is_refused ? 0 : cases);
}

TEST_P(Kernels, AgreeWithTheReferenceOnRandomWideHeads) {
  const int cases = rig_.is_emulated ? 3 : 15;
  EXPECT_EQ(check_random(random_wide_attention, cases), GetParam() == "serving" ? cases : 0);
}

TEST_P(Kernels, AgreeWithTheReferenceOnRandomServingBatches) {
  Dice dice(shuffle_seed());
  const int batches = GetParam() != "serving" ? 2 : rig_.is_emulated ? 6 : 20;
  for (int batch = 0; batch < batches; ++batch) {
    const Problem problem = random_serving_batch(dice, rig_.is_emulated ? 1 : 8);
    if (!supports(problem)) {
      EXPECT_TRUE(GetParam() == "hopper" || GetParam() == "decode");
      continue;
    }
    const Config config = random_config(dice, *family_, {problem, rig_.info});
    EXPECT_EQ(Trial(rig_, problem).failure_of(*family_, config), "");
  }
}

TEST_P(Kernels, GiveADeterministicSequenceTheSameBitsInAnyBatch) {
  // Widely spread scores, so that the softmax has decisions to make.
  const auto batch_of = [](Lengths queries, Lengths keys) {
    return canonical({.heads = 3,
                      .kv_heads = 1,
                      .head_dim = 64,
                      .mask = Mask::causal,
                      .scale = 1.0,
                      .layout = Layout::thd,
                      .seqlens_q = std::move(queries),
                      .seqlens_k = std::move(keys),
                      .deterministic = true});
  };
  const Problem whole = batch_of({2, 0, 90, 1, 50}, {4300, 5, 300, 70, 50});
  ASSERT_EQ(supports(whole), GetParam() == "serving" || GetParam() == "mma");
  if (!supports(whole)) return;
  const auto output_of = [&](HostProblem host) {
    std::vector<HostProblem> inputs;
    inputs.push_back(std::move(host));
    Trial trial(rig_, std::move(inputs));
    LoadedKernel loaded = trial.load(*family_, {});
    return trial.measurer().outputs(loaded)[tensor_o];
  };
  const HostProblem source(whole, Pattern::normal);
  const std::string together = output_of(HostProblem(whole, Pattern::normal));
  std::array<std::int64_t, 3> starts{};
  for (std::int64_t i = 0; i < whole.batch; ++i) {
    const std::int64_t queries = whole.seqlens_q[i] * 3 * 64;
    const std::array<std::int64_t, 3> sizes{queries, whole.seqlens_k[i] * 64,
                                            whole.seqlens_k[i] * 64};
    if (queries > 0) {
      HostProblem alone(batch_of({whole.seqlens_q[i]}, {whole.seqlens_k[i]}), Pattern::normal);
      for (const AttentionTensor tensor : {tensor_q, tensor_k, tensor_v}) {
        std::copy_n(source.elements(tensor) + starts.at(tensor), sizes.at(tensor),
                    alone.elements(tensor));
      }
      EXPECT_TRUE(output_of(std::move(alone)) == together.substr(2 * starts[0], 2 * queries)) << i;
    }
    std::ranges::transform(starts, sizes, starts.begin(), std::plus());
  }
}

TEST_P(Kernels, HaveNoneOfTheKnownFaults) {
  // The default, and each way of merging split keys.
  std::vector<Config> configs{{}};
  if (GetParam() == "hopper") configs.push_back({{"tile_n", 32}, {"splits", 2}});
  if (GetParam() == "hopper") configs.push_back({{"tile_n", 32}, {"splits", 3}});
  if (GetParam() == "decode") configs.push_back({{"splits", 3}, {"cluster", 0}});
  if (GetParam() == "decode") configs.push_back({{"splits", 2}});
  int cases_run = 0;
  for (KnownFault fault : known_faults()) {
    fault.problem = plain(fault.problem);
    if (!supports(fault.problem) || (rig_.is_emulated && fault.is_too_large_to_emulate())) continue;
    std::vector<HostProblem> inputs;
    inputs.push_back(inputs_of(fault));
    Trial trial(rig_, std::move(inputs));
    const Task task{fault.problem, rig_.info};
    for (const Config& config : configs) {
      if (!config.empty() && family_->infeasible(task, family_->complete(task, config))) continue;
      SCOPED_TRACE(fault.name + " " + config_text(config));
      EXPECT_EQ(trial.failure_of(*family_, config), "");
      if (fault.needs_fp32_weights || HasFailure()) continue;
      LoadedKernel loaded = trial.load(*family_, config);
      const std::string bytes = trial.measurer().outputs(loaded)[tensor_o];
      const HostProblem result(fault.problem);
      std::memcpy(result.elements(tensor_o), bytes.data(), bytes.size());
      EXPECT_EQ(first_mistake(fault, result.values(tensor_o)), "");
    }
    ++cases_run;
  }
  EXPECT_GT(cases_run, 0);
}

TEST_P(Kernels, EncodeEachTensorMapOnce) {
  Trial trial(rig_, plain(parse_problem_key("heads=1,seqlen_q=1,seqlen_k=1,head_dim=64")));
  LoadedKernel loaded = trial.load(*family_, {});
  for (int round = 0; round < 3; ++round) trial.measurer().verify(loaded);
  // Three sets of inputs, of four tensors each, or of K and V.
  const int maps = GetParam() == "hopper" ? 12 : GetParam() == "serving" ? 6 : 0;
  EXPECT_EQ(loaded.kernel->tensor_map_counts().misses, maps);
  EXPECT_EQ(loaded.kernel->tensor_map_counts().hits, 2 * maps);
}

}  // namespace fmha::test
