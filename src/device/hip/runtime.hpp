#pragma once

#include <string>
#include <vector>

#include "device/gpu/runtime.hpp"

namespace fmha::hip {

using gpu::Error;
using gpu::Handle;

/// hipDeviceProp_t as ROCm 6 laid it out, which is what hipGetDevicePropertiesR0600 fills in.
struct Properties {
  std::array<char, 256> name;
  std::array<std::byte, 32> unused_1;
  std::size_t memory_bytes;
  std::size_t lds_bytes_per_block;
  std::array<std::byte, 84> unused_2;
  int multiprocessors;  ///< On RDNA, pairs of compute units.
  std::array<std::byte, 224> unused_3;
  int l2_bytes;
  std::array<std::byte, 540> unused_4;
  std::array<char, 256> target;  ///< "gfx90a:sramecc+:xnack-"
  std::array<std::byte, 56> unused_5;
};
static_assert(sizeof(Properties) == 1472);

/// The files to try for one of ROCm's libraries, "libhiprtc": those under $ROCM_PATH if it is set,
/// else on the loader's path, under /opt/rocm, and in `last_folder`.
[[nodiscard]] std::vector<std::string> library_candidates(const std::string& name,
                                                          const std::string& last_folder = "");

struct Runtime final : gpu::Runtime {
  Runtime();

  void check(Error error, const char* what) const override;
  Error copy(void* to, const void* from, std::size_t bytes, Handle stream) const override;
  Error allow_shared_bytes(Handle function, int bytes) const override;
  Error launch(Handle function, const gpu::Geometry& geometry, unsigned shared_bytes, Handle stream,
               const void* const* parameters) const override;

  const char* (*error_string)(Error) = library["hipGetErrorString"];
  Error (*properties)(Properties*, int) = library["hipGetDevicePropertiesR0600"];
  Error (*device_get)(int*) = library["hipGetDevice"];
  Error (*device_set)(int) = library["hipSetDevice"];
  Error (*host_allocate)(void**, std::size_t, unsigned) = library["hipHostMalloc"];
  Error (*host_free)(void*) = library["hipHostFree"];
  Error (*copy_async)(void*, const void*, std::size_t, int, Handle) = library["hipMemcpyAsync"];
  Error (*event_record)(Handle, Handle) = library["hipEventRecord"];
  Error (*launch_kernel)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                         unsigned, Handle, const void* const*,
                         void**) = library["hipModuleLaunchKernel"];
};

/// Loads the runtime on first use. Throws MissingLibrary.
[[nodiscard]] const Runtime& runtime();

}  // namespace fmha::hip
