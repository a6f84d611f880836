// Runs a kernel inside an application, whose choice of GPU it must leave as it is.

#include "device/hip/hiprtc.hpp"
#include "device/hip/runtime.hpp"
#include "runtime/runner.hpp"

namespace fmha {
namespace {

/// While it lives, this thread works on the GPU. If HIP is broken or shut down, the next call says
/// so.
class GpuVisit {
 public:
  explicit GpuVisit(int index) : previous_(index) {
    hip::runtime().device_get(&previous_);
    hip::runtime().device_set(index);
  }
  GpuVisit(const GpuVisit&) = delete;
  GpuVisit& operator=(const GpuVisit&) = delete;
  ~GpuVisit() { hip::runtime().device_set(previous_); }

 private:
  int previous_;
};

/// The shipped AMD kernels need no workspace.
class HipRunner final : public Runner {
 public:
  HipRunner(const Task& task, const Choice& choice) : index_(task.device.index) {
    const std::optional<Program> program = choice.family->program(task, choice.config);
    const std::string image = program ? hip::compile_cached(*program).image : "";
    const GpuVisit visit(index_);
    kernel_ = choice.family->load(task, choice.config, image);
  }

  void run(Arguments arguments) override {
    const GpuVisit visit(index_);
    kernel_->launch(arguments);
  }

 private:
  int index_;
  std::unique_ptr<Kernel> kernel_;
};

}  // namespace

std::unique_ptr<Runner> load_hip_runner(const Task& task, const Choice& choice) {
  return std::make_unique<HipRunner>(task, choice);
}

}  // namespace fmha
