// The host side of the GPU kernels, the same for CUDA and HIP.

#include "device/backends.hpp"
#include "device/gpu/function.hpp"
#include "kernels/fused/base.hpp"
#include "kernels/fused/gpu/blocks.hpp"

namespace fmha::fused {
namespace {

class GpuKernel final : public Kernel {
 public:
  GpuKernel(const Task& task, const Config& config, std::string_view image)
      : problem_(task.problem) {
    constexpr int shared_bytes = most_threads / least_threads * sizeof(float);
    for (const auto& [name, grid] : launches_of(problem_, config)) {
      launches_.emplace_back(gpu::Function(runtime_of(task.device.kind), image, name,
                                           step_of(problem_) == Step::norm ? shared_bytes : 0),
                             grid);
    }
  }

  void launch(const Arguments& arguments) override {
    const Operands operands = operands_of(problem_, arguments.tensors);
    for (const auto& [function, grid] : launches_) {
      function.launch(grid, arguments.stream, operands);
    }
  }

 private:
  Problem problem_;
  std::vector<std::pair<gpu::Function, gpu::Grid>> launches_;
};

std::vector<Range> parameters_of(Form form) {
  std::vector<Range> ranges{{"threads", least_threads, most_threads, Range::powers_of_two},
                            {"vector", 1, widest_vector, Range::powers_of_two},
                            {"rows_per_block", 1, most_rows, Range::powers_of_two},
                            {"first_threads", least_threads, most_threads, Range::powers_of_two},
                            {"first_rows", 1, most_rows, Range::powers_of_two}};
  if (form == Form::fused) ranges.resize(3);
  return ranges;
}

class GpuFamily final : public FusedFamily {
 public:
  GpuFamily(DeviceKind kind, Form form) : FusedFamily(kind, form, parameters_of(form)) {}

  [[nodiscard]] Config complete(const Task& task, Config given) const override {
    return with_default_blocks(task, form(), std::move(given));
  }

  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override {
    return why_no_blocks(task.problem, config);
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    const Problem& p = task.problem;
    Config definitions = config;
    // A gated kernel serves every width, so it is compiled once for all.
    definitions.insert({{"step", static_cast<int>(step_of(p))},
                        {"bf16", p.dtype == DType::bf16},
                        {"features", step_of(p) == Step::norm ? p.features : 1},
                        {"write_residual", p.write_residual}});
    return program_of(task, "gpu/" + std::string(name_of(form())) + ".cu", definitions);
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const override {
    return std::make_unique<GpuKernel>(task, config, image);
  }
};

}  // namespace

std::shared_ptr<const Family> gpu_family(DeviceKind kind, Form form) {
  return std::make_shared<GpuFamily>(kind, form);
}

}  // namespace fmha::fused
