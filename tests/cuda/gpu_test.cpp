// The CUDA kernels on a real GPU. This program needs no file of the source or build folders.

#include "device/cuda/cuda_device.hpp"
#include "device/cuda/discovery.hpp"
#include "device/cuda/nvrtc.hpp"
#include "problem/keys.hpp"
#include "tests/cuda/rig.hpp"

namespace fmha::test {

Rig open_rig() {
  DeviceInfo info;
  try {
    info = cuda::describe_device(0);
  } catch (const std::runtime_error& error) {
    throw NoRig(error.what());
  }
  return {cuda::open_device(info), info, false,
          [](const Family& family, const Task& task, const Config& config, const Program& program) {
            return family.load(task, config, cuda::compile_cached(program).image);
          }};
}

INSTANTIATE_TEST_SUITE_P(Gpu, Kernels, testing::ValuesIn(cuda_family_folders()), Kernels::name);

using Gpu = OnRig;

TEST_F(Gpu, EveryFamilyVerifiesWithMoreThan2To31ElementsInK) {
  const Problem problem = parse_problem_key(
      "batch=66,heads=8,seqlen_q=2,seqlen_k=32771,head_dim=128,dtype=bf16,mask=causal");
  ASSERT_GT(tensors_of(problem)[tensor_k].elements(), std::int64_t{1} << 31);
  const Task task{problem, rig_.info};
  if (Measurer::bytes_for(task, 1, CacheMode::warm) > rig_.info.memory_bytes * 9 / 10) {
    GTEST_SKIP() << "the GPU's memory is too small";
  }
  std::vector<HostProblem> inputs;
  inputs.emplace_back(problem, Pattern::sharp);
  Trial trial(rig_, std::move(inputs));
  int families_run = 0;
  for (const std::string& folder : cuda_family_folders()) {
    const auto family = cuda_family(folder);
    if (family->unsupported(task)) continue;
    EXPECT_EQ(trial.failure_of(*family, {}), "");
    ++families_run;
  }
  if (families_run == 0) GTEST_SKIP() << "no family runs on " << rig_.info.id.arch;
}

}  // namespace fmha::test
