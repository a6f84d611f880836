#pragma once

#include <string_view>

#include "device/cuda/driver.hpp"

namespace fmha::cuda {

struct Grid {
  std::int64_t blocks = 1;
  int threads = 1;
  int cluster = 1;
};

/// A kernel of a compiled program, loaded into the current context.
class Function {
 public:
  Function(std::string_view image, const char* name, int shared_bytes = 0);

  template <typename... Parameters>
  void launch(Grid grid, Handle stream, const Parameters&... parameters) const {
    const std::array<const void*, sizeof...(Parameters)> addresses{&parameters...};
    launch_with(grid, stream, addresses.data());
  }

 private:
  void launch_with(Grid grid, Handle stream, const void* const* parameters) const;

  Owned module_;
  Handle function_ = nullptr;
  int shared_bytes_;
};

}  // namespace fmha::cuda
