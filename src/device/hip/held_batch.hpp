#pragma once

#include "device/device.hpp"
#include "device/gpu/function.hpp"

namespace fmha::hip {

/// Calls between two events, all queued behind a kernel that holds the stream until the last is in
/// place, so that the cost of launching them is not in the time. A graph would not do: ROCm 6 gives
/// no time to an event inside one.
class HeldBatch : public Batch {
 public:
  /// `hold` is the kernel of that name in vendor.cuh.
  HeldBatch(gpu::Handle stream, const gpu::Function& hold, std::function<void(int)> launch,
            int calls);

  [[nodiscard]] double run_us() override;

 private:
  gpu::Handle stream_;
  const gpu::Function& hold_;
  std::function<void(int)> launch_;
  int calls_;
  gpu::Owned start_;
  gpu::Owned stop_;
  gpu::Owned is_open_;  ///< An int in host memory, which the GPU reads past its caches.
};

}  // namespace fmha::hip
