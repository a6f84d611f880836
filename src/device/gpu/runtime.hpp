#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "device/device_info.hpp"
#include "device/shared_library.hpp"

// What the CUDA driver and the HIP runtime have in common. It is declared rather than included, so
// that the project builds with neither installed; both vendors keep it stable.

namespace fmha::gpu {

using Error = int;
using Handle = void*;  ///< A context, stream, event, module, function or graph.

/// Owns a handle, given the runtime's function that destroys it.
using Owned = std::unique_ptr<void, Error (*)(Handle)>;

/// The sizes of a launch, along x, y and z.
struct Geometry {
  std::array<unsigned, 3> grid{1, 1, 1};   ///< In blocks.
  std::array<unsigned, 3> block{1, 1, 1};  ///< In threads.
  unsigned cluster = 1;                    ///< Blocks along x; CUDA only.
  /// CUDA's programmatic dependent launch: the kernel itself waits for the one before it.
  bool starts_early = false;
};

class Runtime {
 private:
  DeviceKind kind_;

 public:
  Runtime(DeviceKind kind, SharedLibrary opened) : kind_(kind), library(std::move(opened)) {}
  virtual ~Runtime() = default;

  /// Throws std::runtime_error, "<what>: <the runtime's words>", unless the call succeeded.
  virtual void check(Error error, const char* what) const = 0;
  /// Either side may be host or device memory.
  virtual Error copy(void* to, const void* from, std::size_t bytes, Handle stream) const = 0;
  /// Lets a function be launched with this much dynamic shared memory.
  virtual Error allow_shared_bytes(Handle function, int bytes) const = 0;
  virtual Error launch(Handle function, const Geometry& geometry, unsigned shared_bytes,
                       Handle stream, const void* const* parameters) const = 0;

  /// A stream that does not wait for the default stream.
  [[nodiscard]] Owned make_stream() const;
  [[nodiscard]] Owned make_event(unsigned flags) const;
  /// Waits for the stream, on which both events have been recorded.
  [[nodiscard]] double elapsed_us(Handle stream, Handle start, Handle stop) const;

  SharedLibrary library;

  Error (*init)(unsigned) = find("cuInit", "hipInit");
  Error (*version)(int*) = find("cuDriverGetVersion", "hipRuntimeGetVersion");
  Error (*device_count)(int*) = find("cuDeviceGetCount", "hipGetDeviceCount");
  Error (*device_bus_id)(char*, int, int) = find("cuDeviceGetPCIBusId", "hipDeviceGetPCIBusId");

  Error (*allocate)(void**, std::size_t) = find("cuMemAlloc_v2", "hipMalloc");
  Error (*free)(void*) = find("cuMemFree_v2", "hipFree");
  Error (*fill)(void*, unsigned char, std::size_t, Handle) = find("cuMemsetD8Async",
                                                                  "hipMemsetD8Async");

  Error (*stream_create)(Handle*, unsigned) = find("cuStreamCreate", "hipStreamCreateWithFlags");
  Error (*stream_destroy)(Handle) = find("cuStreamDestroy_v2", "hipStreamDestroy");
  Error (*stream_wait)(Handle) = find("cuStreamSynchronize", "hipStreamSynchronize");

  Error (*event_create)(Handle*, unsigned) = find("cuEventCreate", "hipEventCreateWithFlags");
  Error (*event_destroy)(Handle) = find("cuEventDestroy_v2", "hipEventDestroy");
  Error (*event_elapsed_ms)(float*, Handle, Handle) = find("cuEventElapsedTime",
                                                           "hipEventElapsedTime");

  Error (*module_load)(Handle*, const void*) = find("cuModuleLoadData", "hipModuleLoadData");
  Error (*module_unload)(Handle) = find("cuModuleUnload", "hipModuleUnload");
  Error (*module_function)(Handle*, Handle, const char*) = find("cuModuleGetFunction",
                                                                "hipModuleGetFunction");

 private:
  [[nodiscard]] SharedLibrary::Symbol find(const char* cuda_name, const char* hip_name) const {
    return library[kind_ == DeviceKind::cuda ? cuda_name : hip_name];
  }
};

}  // namespace fmha::gpu
