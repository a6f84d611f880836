#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "device/gpu/runtime.hpp"

namespace fmha::gpu {

class Module;

/// A launch of one dimension.
struct Grid {
  std::int64_t blocks = 1;
  int threads = 1;
  int cluster = 1;
  bool starts_early = false;
};

/// A kernel of a compiled program, loaded on the current GPU.
class Function {
 public:
  /// `shared_bytes` is the dynamic shared memory of each launch.
  Function(const Runtime& runtime, std::string_view image, const char* name, int shared_bytes = 0);

  template <typename... Parameters>
  void launch(Grid grid, Handle stream, const Parameters&... parameters) const {
    const std::array<const void*, sizeof...(Parameters)> addresses{&parameters...};
    launch_with({{static_cast<unsigned>(grid.blocks), 1, 1},
                 {static_cast<unsigned>(grid.threads), 1, 1},
                 static_cast<unsigned>(grid.cluster),
                 grid.starts_early},
                stream, addresses.data());
  }

  /// `parameters` holds the address of each of the kernel's arguments.
  void launch_with(const Geometry& geometry, Handle stream, const void* const* parameters) const;

 private:
  const Runtime* runtime_;
  std::shared_ptr<Module> module_;
  Handle function_;
  int shared_bytes_;
};

}  // namespace fmha::gpu
