#pragma once

#include "device/cuda/driver.hpp"
#include "device/gpu/function.hpp"

namespace fmha::cuda {

using gpu::Grid;

/// A kernel of a compiled program, loaded into the current context.
class Function : public gpu::Function {
 public:
  Function(std::string_view image, const char* name, int shared_bytes = 0)
      : gpu::Function(driver(), image, name, shared_bytes) {}
};

}  // namespace fmha::cuda
