#pragma once

#include "measure/checker.hpp"
#include "measure/pacer.hpp"
#include "measure/rotation.hpp"

namespace fmha {

/// The kernel wrote where it must not. Nothing in this process can be trusted any more.
class StrayWrite : public WrongResult {
 public:
  using WrongResult::WrongResult;
};

/// A kernel with what it needs to run on a measurer.
struct LoadedKernel {
  LoadedKernel(Device& device, std::unique_ptr<Kernel> loaded)
      : kernel(std::move(loaded)), workspace(device, kernel->workspace_bytes()) {}

  std::unique_ptr<Kernel> kernel;
  GuardedWorkspace workspace;
  std::unique_ptr<Batch> batch;  ///< Recorded at its first sample.
  int calls = 0;
};

/// One problem set up on a device, on which kernels are verified and timed. Every run starts with
/// poisoned outputs, and is checked: a wrong one throws WrongResult or one of its kinds.
class Measurer {
 public:
  /// Kernels are timed on the first case. The device and the cases' memory outlive this.
  Measurer(Device& device, Problem problem, std::vector<Case> cases, CacheMode cache,
           LoadMode load);
  Measurer(const Measurer&) = delete;
  Measurer& operator=(const Measurer&) = delete;

  /// The device memory that a measurer takes.
  [[nodiscard]] static std::int64_t bytes_for(const Task& task, int cases, CacheMode cache);

  /// Runs the kernel once on each case, and returns the largest error on the first.
  double verify(LoadedKernel& loaded);

  /// Makes a verified kernel's outputs what is expected where the reference left rows out.
  void adopt_witness(LoadedKernel& loaded);
  void forget_witness();

  /// The time of one call, from a batch long enough for the timer's own cost to vanish.
  [[nodiscard]] double sample_us(LoadedKernel& loaded);

  /// Makes one call, which is not timed.
  void warm_up(LoadedKernel& loaded);

  /// The bytes of each output for the first case.
  [[nodiscard]] std::vector<std::string> outputs(LoadedKernel& loaded);

  /// What a call costs its caller, by the host's clock. `load` loads the kernel anew. The kernel's
  /// own time is left for the caller to fill in.
  [[nodiscard]] CallCost call_cost(const std::function<std::unique_ptr<Kernel>()>& load, int calls);

 private:
  struct DeviceCase {
    GuardedTensors tensors;
    Checker checker;
  };

  [[nodiscard]] std::vector<DeviceCase> upload_cases();
  void launch(LoadedKernel& loaded, std::span<const TensorView> tensors);
  void run_once(LoadedKernel& loaded, const DeviceCase& on_device);
  void record(LoadedKernel& loaded, int calls);
  double run_batch_us(LoadedKernel& loaded);
  static double check_and_reset(const LoadedKernel& loaded, DeviceCase& on_device);

  Device& device_;
  Problem problem_;
  std::vector<Case> cases_;
  std::vector<DeviceCase> device_cases_;
  Rotation rotation_;
  Pacer pacer_;
};

}  // namespace fmha
