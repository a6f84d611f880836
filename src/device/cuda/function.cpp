#include "device/cuda/function.hpp"

namespace fmha::cuda {
namespace {

Owned load_module(std::string_view image) {
  Handle module = nullptr;
  check(driver().module_load(&module, image.data()), "loading the kernel");
  return {module, driver().module_unload};
}

}  // namespace

Function::Function(std::string_view image, const char* name, int shared_bytes)
    : module_(load_module(image)), shared_bytes_(shared_bytes) {
  constexpr int max_dynamic_shared_bytes = 8;
  check(driver().module_function(&function_, module_.get(), name), "finding the kernel");
  check(driver().function_set(function_, max_dynamic_shared_bytes, shared_bytes),
        "asking for shared memory");
}

void Function::launch_with(Grid grid, Handle stream, const void* const* parameters) const {
  LaunchAttribute cluster{LaunchAttribute::cluster_dimension,
                          {static_cast<unsigned>(grid.cluster), 1, 1}};
  const LaunchConfig config{{static_cast<unsigned>(grid.blocks), 1, 1},
                            {static_cast<unsigned>(grid.threads), 1, 1},
                            static_cast<unsigned>(shared_bytes_),
                            stream,
                            &cluster,
                            grid.cluster > 1 ? 1U : 0U};
  check(driver().launch(&config, function_, parameters, nullptr), "launching the kernel");
}

}  // namespace fmha::cuda
