#include <algorithm>

#include "kernels/fused/base.hpp"
#include "kernels/fused/cpu/loops.hpp"

namespace fmha::fused {
namespace {

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const Task& task, const Config& config, Form form)
      : problem_(task.problem),
        form_(form),
        threads_(std::max(task.device.id.units, 1)),
        block_(config.at("block")) {
    if (step_of(problem_) != Step::norm) return;
    block_ = ceil_div(block_, problem_.features) * problem_.features;
  }

  void launch(const Arguments& arguments) override {
    const cpu::FusedJob job{step_of(problem_), problem_.dtype, problem_.features,
                            operands_of(problem_, arguments.tensors)};
    if (form_ == Form::fused) return run(job, cpu::Pass::whole);
    run(job, cpu::Pass::first);
    run(job, cpu::Pass::second);
  }

 private:
  void run(const cpu::FusedJob& job, cpu::Pass pass) const {
    const Index elements = job.operands.elements;
    // Even a parallel region of one thread would be a good part of a short row's time.
    if (elements <= block_) return cpu::run_pass(job, pass, 0, elements);
#pragma omp parallel for num_threads(threads_) schedule(static, 1)
    for (Index begin = 0; begin < elements; begin += block_) {
      cpu::run_pass(job, pass, begin, std::min(begin + block_, elements));
    }
  }

  Problem problem_;
  Form form_;
  int threads_;
  Index block_;
};

class CpuFamily final : public FusedFamily {
 public:
  explicit CpuFamily(Form form)
      : FusedFamily(DeviceKind::cpu, form, {{"block", 64, 1 << 24, Range::powers_of_two}}) {}

  [[nodiscard]] Config complete(const Task& task, Config given) const override {
    // Long runs suit the prefetchers, so long as the threads still get even shares.
    constexpr std::int64_t blocks_per_thread = 8;
    const std::int64_t elements = task.problem.rows * task.problem.features;
    std::int64_t block = 1 << 18;
    while (block > 8192 && elements < block * blocks_per_thread * task.device.id.units) block /= 2;
    given.insert({"block", block});
    return given;
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view /*image*/) const override {
    return std::make_unique<CpuKernel>(task, config, form());
  }
};

}  // namespace

std::shared_ptr<const Family> cpu_family(Form form) { return std::make_shared<CpuFamily>(form); }

}  // namespace fmha::fused
