#pragma once

#include "device/cuda/driver.hpp"
#include "device/device.hpp"

namespace fmha::cuda {

/// Calls captured in a graph, between two events that are part of the graph. Neither the cost of
/// launching the calls nor that of launching the graph is in the time.
class GraphBatch : public Batch {
 public:
  GraphBatch(Handle stream, const std::function<void(int)>& launch, int calls);

  [[nodiscard]] double run_us() override;

 private:
  Handle stream_;
  Owned start_;
  Owned stop_;
  Owned graph_;
};

}  // namespace fmha::cuda
