#include "device/hip/hip_device.hpp"

#include <fstream>

#include "device/gpu/gpu_device.hpp"
#include "device/hip/discovery.hpp"
#include "device/hip/held_batch.hpp"
#include "device/hip/hiprtc.hpp"
#include "device/hip/runtime.hpp"
#include "problem/embedded.hpp"

namespace fmha {
std::span<const EmbeddedFile> hip_utility_files();
}

namespace fmha::hip {
namespace {

class HipDevice : public gpu::GpuDevice {
 public:
  explicit HipDevice(const DeviceInfo& info) : GpuDevice(runtime(), info) {}

  [[nodiscard]] std::unique_ptr<Batch> record(std::function<void(int)> launch, int calls) override {
    if (!hold_) hold_.emplace(runtime(), compile_utilities(), "hold");
    return std::make_unique<HeldBatch>(stream(), *hold_, std::move(launch), calls);
  }

  [[nodiscard]] Peak peak() override {
    if (const std::optional<Peak> rated = rated_peak(info().id)) return *rated;
    return {measure_tflops(), PeakSource::measured};
  }

  [[nodiscard]] Clocks clocks() override {
    std::array<char, 32> bus_id{};
    if (runtime().device_bus_id(bus_id.data(), bus_id.size(), info().index) != 0) return {};
    return {clock_mhz(std::filesystem::path("/sys/bus/pci/devices") / bus_id.data())};
  }

 private:
  [[nodiscard]] std::string compile_utilities() const override {
    return compile_cached(utility_program(info())).image;
  }

  std::optional<gpu::Function> hold_;
};

}  // namespace

std::unique_ptr<Device> open_device(const DeviceInfo& info) {
  runtime().check(runtime().device_set(info.index), "choosing the GPU");
  return std::make_unique<HipDevice>(info);
}

Program utility_program(const DeviceInfo& info) {
  return gpu::utility_program(hip_utility_files()[0].text, info.id.arch);
}

std::optional<int> clock_mhz(const std::filesystem::path& pci_folder) {
  std::error_code error;
  for (const auto& monitor : std::filesystem::directory_iterator(pci_folder / "hwmon", error)) {
    std::int64_t hertz = 0;
    std::ifstream(monitor.path() / "freq1_input") >> hertz;
    if (hertz > 0 && hertz < 100'000'000'000) return static_cast<int>(hertz / 1'000'000);
  }
  return std::nullopt;
}

}  // namespace fmha::hip
