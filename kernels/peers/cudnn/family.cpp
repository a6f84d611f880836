#include <fmt/core.h>

#include <algorithm>

#include "device/cuda/driver.hpp"
#include "device/cuda/graph_batch.hpp"
#include "kernels/families.hpp"
#include "kernels/peers/cudnn/graph.hpp"

namespace fmha {
namespace {

using cuda::check;
using cuda::driver;
using cudnn::Attribute;
using cudnn::Descriptor;

/// One of cuDNN's engines, built for a problem.
class Engine final : public Kernel {
 public:
  Engine(std::shared_ptr<const cudnn::Handle> handle,
         std::shared_ptr<const cudnn::AttentionGraph> graph, const Descriptor& config)
      : handle_(std::move(handle)),
        graph_(std::move(graph)),
        plan_(Descriptor(cudnn::Kind::plan)
                  .set(Attribute::plan_handle, *handle_)
                  .set(Attribute::plan_engine_config, config)
                  .finalize()) {}

  void launch(const Arguments& arguments) override {
    plan_.execute(*handle_, graph_->variant_pack(arguments), arguments.stream);
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override {
    return plan_.number(Attribute::plan_workspace_bytes);
  }

 private:
  std::shared_ptr<const cudnn::Handle> handle_;
  std::shared_ptr<const cudnn::AttentionGraph> graph_;
  Descriptor plan_;
};

/// The engines that cuDNN offers and can build: one at least.
std::vector<std::unique_ptr<Kernel>> build_engines(const Problem& problem) {
  const auto handle = std::make_shared<const cudnn::Handle>();
  const auto graph = std::make_shared<const cudnn::AttentionGraph>(problem);
  std::vector<std::unique_ptr<Kernel>> engines;
  std::string refusal = "it offers none";
  for (const Descriptor& config : graph->engine_configs(*handle)) {
    try {
      engines.push_back(std::make_unique<Engine>(handle, graph, config));
    } catch (const std::runtime_error& error) {
      refusal = error.what();
    }
  }
  if (engines.empty()) throw std::runtime_error("cuDNN has no engine for the shape: " + refusal);
  return engines;
}

/// Times kernels on tensors of its own.
class Trial {
 public:
  explicit Trial(const Problem& problem) {
    constexpr unsigned non_blocking = 1;
    constexpr std::uint8_t small_number = 0x2c;  // In both dtypes.
    cuda::Handle stream = nullptr;
    check(driver().stream_create(&stream, non_blocking), "creating a stream");
    stream_.reset(stream);
    for (const TensorSpec& spec : tensors_of(problem)) {
      tensors_.push_back({filled(spec.bytes(), small_number), spec.strides});
    }
  }

  [[nodiscard]] double time_us(Kernel& kernel) {
    constexpr int calls = 3;
    const Arguments arguments{tensors_, filled(kernel.workspace_bytes(), 0), stream_.get()};
    cuda::GraphBatch batch(
        stream_.get(), [&](int) { kernel.launch(arguments); }, calls);
    return std::min({batch.run_us(), batch.run_us(), batch.run_us()}) / calls;
  }

 private:
  void* filled(std::int64_t bytes, std::uint8_t byte) {
    if (bytes == 0) return nullptr;
    void* data = nullptr;
    check(driver().allocate(&data, bytes), "allocating memory to try cuDNN's engines on");
    memory_.emplace_back(data, driver().free);
    check(driver().fill(data, byte, bytes, stream_.get()), "filling memory");
    return data;
  }

  cuda::Owned stream_{nullptr, driver().stream_destroy};
  std::vector<cuda::Owned> memory_;
  std::vector<TensorView> tensors_;
};

class CudnnFamily final : public Family {
 public:
  CudnnFamily() : Family({key_lists::sizes, key_lists::dense_attention}) {}

  [[nodiscard]] std::string name() const override { return "cudnn"; }
  [[nodiscard]] DeviceKind device_kind() const override { return DeviceKind::cuda; }
  [[nodiscard]] bool is_baseline() const override { return true; }
  /// The code that runs is cuDNN's, whose release compiler() tells.
  [[nodiscard]] std::string source_hash() const override { return "vendor"; }
  [[nodiscard]] std::vector<std::string> parameters() const override { return {}; }

  [[nodiscard]] std::string compiler() const override {
    const int version = cudnn::version();
    return fmt::format("cuDNN {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  }

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    const Problem& p = task.problem;
    const int capability = task.device.compute_capability;
    if (capability < 80) return fmt::format("needs sm_80 or later, not {}", task.device.id.arch);
    const int widest = capability == 90 ? 256 : 128;
    if (p.head_dim % 8 != 0 || p.head_dim_v % 8 != 0 ||
        std::max(p.head_dim, p.head_dim_v) > widest) {
      return fmt::format("head_dim and head_dim_v must be multiples of 8, up to {}", widest);
    }
    if (p.mask == Mask::causal && p.seqlen_q > p.seqlen_k) {
      return "seqlen_q above seqlen_k is not supported under mask causal";
    }
    return std::nullopt;
  }

  [[nodiscard]] Config complete(const Task& /*task*/, Config given) const override { return given; }

  [[nodiscard]] std::optional<std::string> infeasible(const Task& /*task*/,
                                                      const Config& /*config*/) const override {
    return std::nullopt;
  }

  /// cuDNN's own ranking is a guess, so its engines are timed.
  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& /*config*/,
                                             std::string_view /*image*/) const override {
    std::vector<std::unique_ptr<Kernel>> engines = build_engines(task.problem);
    if (engines.size() == 1) return std::move(engines.front());
    Trial trial(task.problem);
    std::vector<double> times_us;
    times_us.reserve(engines.size());
    for (const auto& engine : engines) times_us.push_back(trial.time_us(*engine));
    return std::move(engines[std::ranges::min_element(times_us) - times_us.begin()]);
  }
};

}  // namespace

std::shared_ptr<const Family> cudnn_family() { return std::make_shared<CudnnFamily>(); }

}  // namespace fmha
