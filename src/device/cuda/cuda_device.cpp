#include "device/cuda/cuda_device.hpp"

#include <algorithm>

#include "device/cuda/discovery.hpp"
#include "device/cuda/graph_batch.hpp"
#include "device/cuda/nvml.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/gpu/gpu_device.hpp"
#include "problem/embedded.hpp"

namespace fmha {
std::span<const EmbeddedFile> cuda_utility_files();
}

namespace fmha::cuda {
namespace {

class Context {
 public:
  explicit Context(int index) : index_(index) {
    Handle context = nullptr;
    check(driver().context_retain(&context, index), "creating a context on the GPU");
    check(driver().context_set(context), "creating a context on the GPU");
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { driver().context_release(index_); }

 private:
  int index_;
};

/// The context is the first base, so that it outlives the stream and the modules.
class CudaDevice : private Context, public gpu::GpuDevice {
 public:
  explicit CudaDevice(const DeviceInfo& info)
      : Context(info.index), GpuDevice(driver(), info), monitor_(info.index) {}

  [[nodiscard]] std::unique_ptr<Batch> record(std::function<void(int)> launch, int calls) override {
    return std::make_unique<GraphBatch>(stream(), launch, calls);
  }

  [[nodiscard]] Peak peak() override {
    if (const std::optional<double> rated = rated_tflops(info().id)) {
      return {*rated, PeakSource::rated, info().memory_gbps};
    }
    return {measure_tflops(), PeakSource::measured, info().memory_gbps};
  }

  [[nodiscard]] Clocks clocks() override { return monitor_.clocks(); }
  [[nodiscard]] std::optional<double> joules() override { return monitor_.joules(); }
  [[nodiscard]] int other_processes() override { return std::max(monitor_.processes() - 1, 0); }

 private:
  [[nodiscard]] std::string compile_utilities() const override {
    return compile_cached(
               gpu::utility_program(cuda_utility_files()[0].text, compile_target(info())))
        .image;
  }

  Monitor monitor_;
};

}  // namespace

std::unique_ptr<Device> open_device(const DeviceInfo& info) {
  require_usable(info);
  return std::make_unique<CudaDevice>(info);
}

}  // namespace fmha::cuda
