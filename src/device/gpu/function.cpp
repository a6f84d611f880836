#include "device/gpu/function.hpp"

namespace fmha::gpu {

Function::Function(const Runtime& runtime, std::string_view image, const char* name,
                   int shared_bytes)
    : runtime_(&runtime),
      image_(std::make_unique<const std::string>(image)),
      module_(nullptr, runtime.module_unload),
      shared_bytes_(shared_bytes) {
  Handle module = nullptr;
  runtime.check(runtime.module_load(&module, image_->data()), "loading the kernel");
  module_.reset(module);
  runtime.check(runtime.module_function(&function_, module, name), "finding the kernel");
  runtime.check(runtime.allow_shared_bytes(function_, shared_bytes), "asking for shared memory");
}

void Function::launch_with(const Geometry& geometry, Handle stream,
                           const void* const* parameters) const {
  runtime_->check(runtime_->launch(function_, geometry, shared_bytes_, stream, parameters),
                  "launching the kernel");
}

}  // namespace fmha::gpu
