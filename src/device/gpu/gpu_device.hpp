#pragma once

#include "device/device.hpp"
#include "device/gpu/function.hpp"
#include "device/program.hpp"

namespace fmha::gpu {

/// The program of utilities.cu. `vendor_part` is the text of the header that it includes.
[[nodiscard]] Program utility_program(std::string_view vendor_part, std::string target);

/// What a GPU does in the same way whoever made it. The GPU must be current on this thread.
class GpuDevice : public Device {
 public:
  GpuDevice(const Runtime& runtime, DeviceInfo info)
      : runtime_(runtime), info_(std::move(info)), stream_(runtime.make_stream()) {}

  [[nodiscard]] const DeviceInfo& info() const final { return info_; }
  [[nodiscard]] void* stream() final { return stream_.get(); }
  void synchronize() final;

  [[nodiscard]] Buffer allocate(std::int64_t bytes) final;
  void copy(void* to, const void* from, std::int64_t bytes) final;
  void fill(void* to, std::uint8_t byte, std::int64_t bytes) final;
  [[nodiscard]] std::uint64_t checksum(const void* data, std::int64_t bytes) final;
  [[nodiscard]] Difference compare(const Comparison& comparison) final;
  void flip(Bit bit, void* data, std::int64_t rows, std::int64_t row_length,
            std::uint64_t columns) final;

 protected:
  /// The image of the vendor's utility_program().
  [[nodiscard]] virtual std::string compile_utilities() const = 0;
  /// The rate of a kernel that does nothing but multiply matrices.
  [[nodiscard]] double measure_tflops();

 private:
  using Findings = std::array<std::uint64_t, 2>;

  struct Utilities {
    Function checksum;
    Function compare;
    Function flip;
    Function multiply;
    Buffer findings;
  };

  /// Loaded on first use, so that a profiler's single launch has no company.
  const Utilities& utilities();

  template <typename... Parameters>
  Findings find(const Function& function, Parameters... parameters);

  const Runtime& runtime_;
  DeviceInfo info_;
  Owned stream_;
  std::optional<Utilities> utilities_;
};

}  // namespace fmha::gpu
