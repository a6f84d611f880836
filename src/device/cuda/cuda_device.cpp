#include "device/cuda/cuda_device.hpp"

#include <algorithm>
#include <bit>

#include "device/cuda/discovery.hpp"
#include "device/cuda/function.hpp"
#include "device/cuda/graph_batch.hpp"
#include "device/cuda/nvml.hpp"
#include "device/cuda/nvrtc.hpp"
#include "problem/embedded.hpp"
#include "problem/text.hpp"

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

Owned make_stream() {
  constexpr unsigned non_blocking = 1;
  Handle stream = nullptr;
  check(driver().stream_create(&stream, non_blocking), "creating a stream");
  return {stream, driver().stream_destroy};
}

std::string compile_utilities(const DeviceInfo& info) {
  const Program program{
      {{"utilities.cu", std::string(cuda_utility_files()[0].text)}}, {}, compile_target(info)};
  return compile_cached(program).image;
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(const DeviceInfo& info)
      : info_(info), context_(info.index), stream_(make_stream()), monitor_(info.index) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] void* stream() override { return stream_.get(); }
  void synchronize() override { check(driver().stream_wait(stream()), "running the kernel"); }

  [[nodiscard]] Buffer allocate(std::int64_t bytes) override {
    void* data = nullptr;
    if (const Error error = driver().allocate(&data, std::max<std::int64_t>(bytes, 1))) {
      check(error, ("allocating " + format_bytes(bytes) + " on the GPU").c_str());
    }
    return {static_cast<std::byte*>(data), driver().free};
  }

  void copy(void* to, const void* from, std::int64_t bytes) override {
    check(driver().copy(to, from, bytes, stream()), "copying");
    synchronize();
  }

  void fill(void* to, std::uint8_t byte, std::int64_t bytes) override {
    check(driver().fill(to, byte, bytes, stream()), "filling memory");
  }

  [[nodiscard]] std::uint64_t checksum(const void* data, std::int64_t bytes) override {
    return find(utilities().checksum, data, bytes / 8)[0];
  }

  [[nodiscard]] Difference compare(const Comparison& c) override {
    const Findings found = find(utilities().compare, c.actual, static_cast<int>(c.dtype),
                                c.expected, c.tolerance, c.rows, c.row_length);
    Difference difference{.max_error = std::bit_cast<float>(static_cast<std::uint32_t>(found[1]))};
    if (found[0] != 0) difference.first_wrong = static_cast<std::int64_t>(~found[0]);
    return difference;
  }

  [[nodiscard]] std::unique_ptr<Batch> record(std::function<void(int)> launch, int calls) override {
    return std::make_unique<GraphBatch>(stream(), launch, calls);
  }

  [[nodiscard]] Peak peak() override {
    if (const std::optional<double> rated = rated_tflops(info_.id)) {
      return {*rated, PeakSource::rated, memory_gbps(info_.index)};
    }
    constexpr int steps = 2048;
    const Function& multiply = utilities().multiply;
    const Grid grid{2 * info_.id.units, 256};
    GraphBatch batch(
        stream(), [&](int) { multiply.launch(grid, stream(), steps, nullptr); }, 2);
    const double best_us = std::min({batch.run_us(), batch.run_us(), batch.run_us()}) / 2;
    const double flops = 2.0 * 16 * 64 * 16 * steps * grid.blocks * grid.threads / 32;
    return {flops / best_us * 1e-6, PeakSource::measured, memory_gbps(info_.index)};
  }

  [[nodiscard]] Clocks clocks() override { return monitor_.clocks(); }
  [[nodiscard]] int other_processes() override { return std::max(monitor_.processes() - 1, 0); }

 private:
  using Findings = std::array<std::uint64_t, 2>;

  struct Utilities {
    Function checksum;
    Function compare;
    Function multiply;
    Buffer findings;
  };

  /// Loaded on first use, so that a profiler's single launch has no company.
  const Utilities& utilities() {
    if (!utilities_) {
      const std::string image = compile_utilities(info_);
      utilities_ = {
          {image, "checksum"}, {image, "compare"}, {image, "multiply"}, allocate(sizeof(Findings))};
    }
    return *utilities_;
  }

  template <typename... Parameters>
  Findings find(const Function& function, Parameters... parameters) {
    std::byte* const on_device = utilities().findings.get();
    fill(on_device, 0, sizeof(Findings));
    function.launch({4 * info_.id.units, 512}, stream(), parameters..., on_device);
    Findings findings{};
    copy(&findings, on_device, sizeof(Findings));
    return findings;
  }

  DeviceInfo info_;
  Context context_;
  Owned stream_;
  Monitor monitor_;
  std::optional<Utilities> utilities_;
};

}  // namespace

std::unique_ptr<Device> open_device(const DeviceInfo& info) {
  return std::make_unique<CudaDevice>(info);
}

}  // namespace fmha::cuda
