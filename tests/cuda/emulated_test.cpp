// The CUDA kernels under the lane emulator, and proof that it catches what it is there to catch.

#include <dlfcn.h>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/discovery.hpp"
#include "input/space.hpp"
#include "problem/keys.hpp"
#include "tests/cuda/cases.hpp"
#include "tests/cuda/rig.hpp"
#include "tests/emulator/confined_kernel.hpp"
#include "tests/emulator/host_compiler.hpp"

namespace fmha::test {

Rig open_rig() {
  // Once it is loaded, it answers to the driver's name, even on a machine with a real driver.
  if (dlopen(FMHA_EMULATED_DRIVER, RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    throw std::runtime_error(dlerror());
  }
  return {open_cpu_device(), cuda::describe_device(0), true,
          [](const Family& family, const Task& task, const Config& config,
             const Program& program) -> std::unique_ptr<Kernel> {
            const std::string image =
                emulator::compile_for_host(program, {"ptx/", "tests/emulator/cuda/ptx.hpp"});
            return std::make_unique<emulator::ConfinedKernel>(family.load(task, config, image),
                                                              task.problem);
          }};
}

INSTANTIATE_TEST_SUITE_P(Emulated, Kernels, testing::ValuesIn(cuda_family_folders()),
                         Kernels::name);

namespace {

using Emulated = OnRig;

TEST_F(Emulated, EveryCaseHasAFamilyThatRunsIt) {
  for (const KernelCase& line : kernel_cases()) {
    const Problem problem = parse_problem_key(line.shape);
    EXPECT_TRUE(std::ranges::any_of(cuda_family_folders(), [&](const std::string& folder) {
      return (line.family.empty() || line.family == folder) &&
             !cuda_family(folder)->unsupported({problem, rig_.info});
    })) << line.shape;
  }
}

struct Mutation {
  std::string name;
  std::string family;
  std::string file;
  std::string right;  ///< Text of the file.
  std::string wrong;
  std::string symptom;  ///< Part of the failure's message.
  std::string head = "head_dim=64";
};

std::ostream& operator<<(std::ostream& out, const Mutation& mutation) {
  return out << mutation.name;
}

std::vector<Mutation> mutations() {
  const std::string wrong_output = " inputs o[";
  return {
      {"MaskShowsOneKeyTooMany", "hopper", "common/scores.cuh", ">= end", "> end", wrong_output},
      {"DescriptorHasTheWrongStride", "hopper", "hopper/multiply.cuh", "(1024 >> 4)", "(512 >> 4)",
       wrong_output},
      {"MbarrierExpectsTooManyArrivals", "hopper", "hopper/ring.cuh", ".empty(), readers",
       ".empty(), 1 + readers", "deadlock"},
      {"MbarrierExpectsTooManyBytes", "hopper", "hopper/ring.cuh", ".full(), bytes",
       ".full(), 16 + bytes", "deadlock"},
      {"NamedBarrierCountsTooManyThreads", "hopper", "hopper/turns.cuh", "2 * warpgroup_threads",
       "3 * warpgroup_threads", "deadlock"},
      {"WgmmaIsNotWaitedFor", "hopper", "hopper/mainloop.cuh", "wgmma_wait<Later>", "wgmma_wait<1>",
       "before their wgmma had been waited for"},
      {"SlotIsReleasedBeforeItIsRead", "hopper", "hopper/mainloop.cuh", "ptx::wgmma_wait<Later>();",
       "KvRing::release(slot, lane_); return ptx::wgmma_wait<Later>();", wrong_output},
      {"StagingIsNotFenced", "hopper", "hopper/epilogue.cuh", "ptx::fence_async_proxy();", ";",
       "no fence.proxy.async"},
      {"LastStoreIsNotWaitedFor", "hopper", "hopper/consumer.cuh", "ptx::tma_store_wait();", "",
       "a copy under way"},
      {"PartsAreMergedBeforeAllArePublished", "hopper", "hopper/merge.cuh", "== others", "== 0",
       wrong_output},
      {"CopiesAreNotWaitedFor", "mma", "common/kv_pipeline.cuh", "wait_for_copies<Pending>",
       "wait_for_copies<Pending + 1>", wrong_output},
      {"OtherWarpsAreNotWaitedFor", "mma", "common/kv_pipeline.cuh",
       "ptx::named_barrier_sync(1, Threads);", "ptx::sync_warp();", wrong_output},
      {"QueriesAreReadPastTheirEnd", "mma", "mma/kernel.cu", "< sequence.queries());",
       "<= sequence.queries());", "reads 16 bytes"},
      {"SplitsAreNotWaitedFor", "decode", "decode/exchange.cuh", "all &= word != 0", "all = true",
       wrong_output},
      {"OneCopyOfTheSoftmaxIsWaitedFor", "decode", "decode/exchange.cuh",
       ".softmax, records + own_copy(piece)", ".softmax, records + piece.softmax_offset()",
       "nothing has waited for"},
      {"OffsetIsRaisedWithoutScalingTheOutput", "hopper", "hopper/gamble.cuh",
       "scale_rows(output, factor_);", "", wrong_output},
      {"StoreStraysIntoTheNextSequence", "serving", "hopper/epilogue.cuh", "row < rows &&",
       "row <= rows &&", "writes 16 bytes"},
      {"GatherIsNotFenced", "serving", "serving/gather.cuh", "ptx::fence_async_proxy();", "",
       "no fence.proxy.async"},
      {"TheLastJobDoesNotWaitForTheSum", "backward", "backward/sender.cuh",
       "rank > 0 && count_of(piece) < rank", "false", " inputs dq["},
      {"CountersAreNotCleared", "backward", "backward/stats.cuh", "pieces + thread, 0)",
       "pieces + thread, 9)", " inputs dq["},
      {"AGroupsPartsAreNotWaitedFor", "backward", "backward/group_sum.cuh",
       "(splits - 1) * consumer_warps", "0", " inputs dk["},
      {"TicketsAreNotCleared", "serving", "serving/schedule.cuh", "zeros[2] = {}",
       "zeros[2] = {9, 9}", wrong_output},
      {"WidenedTilesAreNotFenced", "hopper", "hopper/relay.cuh", "ptx::fence_async_proxy();", "",
       "no fence.proxy.async", "head_dim=64,kv_dtype=fp8"},
      {"Fp8ValuesAreDealtOutLikeKeys", "mma", "common/fragments.cuh", "widen_fp8<0, 2>",
       "widen_fp8<0, 1>", wrong_output, "head_dim=64,dtype=fp8"},
      {"WarpsThatSplitAJobDoNotMeet", "serving", "serving/warp_split.cuh",
       "ptx::named_barrier_sync(exchange_barrier, 32 * Warps);", "", wrong_output,
       "head_dim=64,kv_dtype=fp8"},
      {"SecondSliceIsNotScaled", "serving", "wide/mainloop.cuh", "!= 1.0F", "> 1.0F", wrong_output,
       "head_dim=512"},
  };
}

class Mutated : public OnRig, public testing::WithParamInterface<Mutation> {};
INSTANTIATE_TEST_SUITE_P(, Mutated, testing::ValuesIn(mutations()),
                         testing::PrintToStringParamName());

TEST_P(Mutated, KernelFails) {
  const Mutation& mutation = GetParam();
  const std::map<std::string, KernelCase> cases{
      {"hopper", {.shape = "seqlen_q=75", .config = "tile_m=128,tile_n=32,stages=2,splits=2"}},
      {"mma", {.shape = "seqlen_q=75", .config = "tile_m=64,tile_n=32"}},
      {"serving", {.shape = "seqlens_q=[75 1 3 70 9],layout=thd", .config = "tile_m=64,tile_n=32"}},
      {"backward",
       {.shape = "op=attention_backward,seqlen_q=75,seqlen_k=300,heads=2,kv_heads=1",
        .config = "splits=2"}},
      {"decode", {.shape = "seqlen_q=3", .config = "splits=3"}}};
  const KernelCase& line = cases.at(mutation.family);
  const Config config = parse_config_argument(line.config);
  const auto family = cuda_family(mutation.family);
  const std::string sizes = mutation.family == "backward" ? "" : "heads=1,seqlen_k=110,";
  Trial trial(rig_,
              parse_problem_key(sizes + mutation.head + ",mask=causal," + std::string(line.shape)));
  ASSERT_EQ(trial.failure_of(*family, config), "");

  int edits = 0;
  const std::string failure = trial.failure_of(*family, config, [&](Program& program) {
    for (auto& [name, text, is_stand_in] : program.files) {
      std::size_t at = name == mutation.file ? text.find(mutation.right) : std::string::npos;
      for (; at != std::string::npos; at = text.find(mutation.right, at + mutation.wrong.size())) {
        text.replace(at, mutation.right.size(), mutation.wrong);
        ++edits;
      }
    }
  });
  ASSERT_GT(edits, 0) << mutation.file << " no longer holds `" << mutation.right << "`";
  EXPECT_PRED_FORMAT2(testing::IsSubstring, mutation.symptom, failure);
}

}  // namespace
}  // namespace fmha::test
