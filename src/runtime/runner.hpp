#pragma once

#include <memory>

#include "select/choose.hpp"

namespace fmha {

/// A loaded kernel with the workspace that it needs. It serves one thread at a time.
class Runner {
 public:
  virtual ~Runner() = default;
  /// Adds the workspace.
  virtual void run(Arguments arguments) = 0;
  /// Copies from the device's memory once the stream's work is done. Fails if that cannot be
  /// awaited.
  [[nodiscard]] virtual bool read(std::span<std::int32_t> /*to*/, const void* /*from*/,
                                  void* /*stream*/) {
    return false;
  }
};

[[nodiscard]] std::unique_ptr<Runner> load_cuda_runner(const Task& task, const Choice& choice);
[[nodiscard]] std::unique_ptr<Runner> load_hip_runner(const Task& task, const Choice& choice);

}  // namespace fmha
