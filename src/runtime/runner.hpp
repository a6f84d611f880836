#pragma once

#include <memory>
#include <span>

#include "runtime/choose.hpp"

namespace fmha {

/// A loaded kernel with the workspace that it needs. It serves one thread at a time.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual void run(std::span<const TensorView> tensors, void* stream) = 0;
};

[[nodiscard]] std::unique_ptr<Runner> load_cuda_runner(const Task& task, const Choice& choice);

}  // namespace fmha
