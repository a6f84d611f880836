#include <gtest/gtest.h>

#include <thread>

#include "device/cuda/cuda_device.hpp"
#include "device/cuda/discovery.hpp"
#include "device/cuda/function.hpp"
#include "device/cuda/nvrtc.hpp"
#include "kernels/families.hpp"
#include "tests/runtime/calls.hpp"
#include "tests/support/scratch.hpp"

namespace fmha::test {
namespace {

// It lets the next kernel start at once, and only then dawdles and writes. So a kernel that starts
// early and reads without waiting finds NaN.
constexpr const char* late_copy_source = R"(
extern "C" __global__ void late_copy(short* to, const short* from, long long count) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long start = clock64(); clock64() - start < 400000;) {}
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    to[i] = from[i];
})";

/// Inputs that a kernel writes, on a stream of their own, just before each call.
class Producer {
 public:
  Producer(const DeviceInfo& info, const Problem& problem, Pattern pattern)
      : gpu(cuda::open_device(info)),
        data_(problem, pattern),
        staged_(gpu->allocate(data_.bytes())),
        used_(gpu->allocate(data_.bytes())),
        copy_(cuda::compile_cached(
                  {{{"late_copy.cu", late_copy_source}}, {}, cuda::compile_target(info)})
                  .image,
              "late_copy") {
    gpu->copy(staged_.get(), data_.memory.data(), data_.bytes());
  }

  void produce_and_attend(fmha_plan* plan) {
    gpu->fill(used_.get(), 0xff, data_.bytes());
    copy_.launch({16, 256}, gpu->stream(), used_.get(), staged_.get(), data_.bytes() / 2);
    attend(plan);
  }

  void attend(fmha_plan* plan) {
    const fmha_tensors tensors = this->tensors();
    ASSERT_EQ(fmha_plan_run(plan, &tensors, gpu->stream()), FMHA_OK) << fmha_last_error();
  }

  [[nodiscard]] fmha_tensors tensors() const { return data_.tensors_at(used_.get()); }

  /// Also spoils the output, so that the next call has to write it again.
  [[nodiscard]] testing::AssertionResult is_answered() {
    gpu->copy(data_.memory.data(), used_.get(), data_.bytes());
    gpu->copy(used_.get(), staged_.get(), data_.bytes());
    return data_.is_answered();
  }

  std::unique_ptr<Device> gpu;

 private:
  Interleaved data_;
  Buffer staged_;
  Buffer used_;
  cuda::Function copy_;
};

/// Each family on a problem that suits it. Those that can split the keys do, to need a workspace.
class LibraryOnGpu : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      info = cuda::describe_device(0);
    } catch (const std::runtime_error& error) {
      GTEST_SKIP() << error.what();
    }
    const std::string name = std::string("cuda/") + GetParam();
    const bool decodes = name == "cuda/decode";
    problem = canonical({.batch = 2,
                         .heads = 4,
                         .kv_heads = 2,
                         .seqlen_q = decodes ? 1 : 300,
                         .seqlen_k = 1000,
                         .head_dim = 64,
                         .mask = Mask::causal});
    const Families families = shipped_families();
    const Family& family =
        **std::ranges::find(families, name, [](const auto& one) { return one->name(); });
    if (const auto reason = family.unsupported({problem, info})) GTEST_SKIP() << *reason;
    const Scratch scratch;
    const std::string file = scratch.path("tuned.db");
    store_winner(file, {problem, info}, family,
                 name == "cuda/mma" ? Config{} : Config{{"splits", 4}});
    plan = make_plan(problem, {.device = FMHA_DEVICE_CUDA, .database = file.c_str()});
    const std::string description = fmha_plan_describe(plan.get());
    ASSERT_TRUE(description.starts_with(name) && description.ends_with(": tuned")) << description;
  }

  DeviceInfo info;
  Problem problem;
  OwnedPlan plan{nullptr, fmha_plan_destroy};
};

TEST_P(LibraryOnGpu, ReadsStridedInputsThatAKernelHasJustWritten) {
  for (const Pattern pattern : {Pattern::normal, Pattern::sharp}) {
    Producer producer(info, problem, pattern);
    producer.produce_and_attend(plan.get());
    EXPECT_TRUE(producer.is_answered());
  }
}

TEST_P(LibraryOnGpu, IsCapturedInGraphAfterGraph) {
  Producer producer(info, problem, Pattern::sharp);
  for (int graph = 0; graph < 5; ++graph) {
    const auto batch =
        producer.gpu->record([&](int) { producer.produce_and_attend(plan.get()); }, 1);
    for (int replay = 0; replay < 2; ++replay) {
      static_cast<void>(batch->run_us());
      EXPECT_TRUE(producer.is_answered());
    }
  }
}

TEST_P(LibraryOnGpu, ServesSeveralThreadsAndStreamsAtOnce) {
  std::vector<std::jthread> threads;
  for (const Pattern pattern : {Pattern::normal, Pattern::sharp, Pattern::normal, Pattern::sharp}) {
    threads.emplace_back([this, pattern] {
      Producer producer(info, problem, pattern);
      for (int round = 0; round < 10; ++round) {
        producer.produce_and_attend(plan.get());
        for (int call = 0; call < 200; ++call) producer.attend(plan.get());
        ASSERT_TRUE(producer.is_answered());
      }
    });
  }
}

TEST_P(LibraryOnGpu, RefusesRowsThatAreNotAligned) {
  const Producer producer(info, problem, Pattern::normal);
  fmha_tensors tensors = producer.tensors();
  tensors.k_strides.position = 68;
  EXPECT_EQ(fmha_plan_run(plan.get(), &tensors, nullptr), FMHA_INVALID_ARGUMENT);
  EXPECT_STREQ(fmha_last_error(), "k: the position stride (68) must be a multiple of 8 elements");
}

INSTANTIATE_TEST_SUITE_P(Families, LibraryOnGpu, testing::Values("hopper", "mma", "decode"),
                         [](const auto& family) { return std::string(family.param); });

TEST(CudnnOnGpu, AgreesWithTheReference) {
  const auto cudnn = cudnn_family();
  std::unique_ptr<Device> gpu;
  try {
    EXPECT_TRUE(cudnn->compiler().starts_with("cuDNN 9."));
    gpu = cuda::open_device(cuda::describe_device(0));
  } catch (const std::runtime_error& error) {
    GTEST_SKIP() << error.what();
  }
  for (const Mask mask : {Mask::none, Mask::causal, Mask::causal_top_left}) {
    const HostProblem host({.batch = 2,
                            .heads = 4,
                            .kv_heads = 2,
                            .seqlen_q = 128,
                            .seqlen_k = 320,
                            .head_dim = 64,
                            .mask = mask,
                            .layout = Layout::bshd},
                           Pattern::sharp);
    const Task task{host.problem(), gpu->info()};
    const auto kernel = cudnn->load(task, cudnn->complete(task, {}), {});
    std::vector<Buffer> memory;
    std::vector<TensorView> views;
    for (const TensorSpec& spec : host.specs()) {
      void* const data = memory.emplace_back(gpu->allocate(spec.bytes())).get();
      gpu->copy(data, host.tensors()[views.size()], spec.bytes());
      views.push_back({data, spec.strides});
    }
    const Buffer workspace = gpu->allocate(kernel->workspace_bytes());
    kernel->launch({views, workspace.get(), gpu->stream()});
    gpu->copy(host.elements(tensor_o), views[tensor_o].data, host.specs()[tensor_o].bytes());
    EXPECT_LE(host.answer().worst_share(host.values(tensor_o)), 1) << name_of(mask);
  }
}

}  // namespace
}  // namespace fmha::test
