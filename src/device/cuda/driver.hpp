#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "device/shared_library.hpp"

// The part of the CUDA driver's interface that is used here. It is declared rather than included,
// so that the project builds with no CUDA installed; the driver keeps it stable.

namespace fmha::cuda {

using Error = int;
using Handle = void*;  ///< A context, stream, event, module, function or graph.

enum class DeviceAttribute : int {
  clock_khz = 13,
  multiprocessors = 16,
  memory_clock_khz = 36,
  memory_bus_bits = 37,
  l2_bytes = 38,
  capability_major = 75,
  capability_minor = 76,
  shared_bytes_per_multiprocessor = 81,
};

struct LaunchAttribute {
  static constexpr int cluster_dimension = 4;

  int id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Driver {
  SharedLibrary library{{"libcuda.so.1"}, "an NVIDIA driver is needed"};

  Error (*init)(unsigned) = library["cuInit"];
  Error (*error_string)(Error, const char**) = library["cuGetErrorString"];
  Error (*version)(int*) = library["cuDriverGetVersion"];

  Error (*device_count)(int*) = library["cuDeviceGetCount"];
  Error (*device_name)(char*, int, int) = library["cuDeviceGetName"];
  Error (*device_attribute)(int*, DeviceAttribute, int) = library["cuDeviceGetAttribute"];
  Error (*device_memory)(std::size_t*, int) = library["cuDeviceTotalMem_v2"];
  Error (*device_bus_id)(char*, int, int) = library["cuDeviceGetPCIBusId"];

  Error (*context_retain)(Handle*, int) = library["cuDevicePrimaryCtxRetain"];
  Error (*context_release)(int) = library["cuDevicePrimaryCtxRelease_v2"];
  Error (*context_set)(Handle) = library["cuCtxSetCurrent"];

  Error (*allocate)(void**, std::size_t) = library["cuMemAlloc_v2"];
  Error (*free)(void*) = library["cuMemFree_v2"];
  Error (*copy)(void*, const void*, std::size_t, Handle) = library["cuMemcpyAsync"];
  Error (*fill)(void*, unsigned char, std::size_t, Handle) = library["cuMemsetD8Async"];

  Error (*stream_create)(Handle*, unsigned) = library["cuStreamCreate"];
  Error (*stream_destroy)(Handle) = library["cuStreamDestroy_v2"];
  Error (*stream_wait)(Handle) = library["cuStreamSynchronize"];

  Error (*event_create)(Handle*, unsigned) = library["cuEventCreate"];
  Error (*event_destroy)(Handle) = library["cuEventDestroy_v2"];
  Error (*event_record)(Handle, Handle, unsigned) = library["cuEventRecordWithFlags"];
  Error (*event_elapsed_ms)(float*, Handle, Handle) = library["cuEventElapsedTime"];

  Error (*capture_begin)(Handle, int) = library["cuStreamBeginCapture_v2"];
  Error (*capture_end)(Handle, Handle*) = library["cuStreamEndCapture"];
  Error (*graph_destroy)(Handle) = library["cuGraphDestroy"];
  Error (*graph_instantiate)(Handle*, Handle,
                             unsigned long long) = library["cuGraphInstantiateWithFlags"];
  Error (*graph_upload)(Handle, Handle) = library["cuGraphUpload"];
  Error (*graph_launch)(Handle, Handle) = library["cuGraphLaunch"];
  Error (*graph_exec_destroy)(Handle) = library["cuGraphExecDestroy"];

  Error (*module_load)(Handle*, const void*) = library["cuModuleLoadData"];
  Error (*module_unload)(Handle) = library["cuModuleUnload"];
  Error (*module_function)(Handle*, Handle, const char*) = library["cuModuleGetFunction"];
  Error (*function_set)(Handle, int, int) = library["cuFuncSetAttribute"];
  Error (*launch)(const LaunchConfig*, Handle, const void* const*,
                  void**) = library["cuLaunchKernelEx"];

  Error (*encode_tensor_map)(void* map, int type, unsigned rank, void* data,
                             const std::uint64_t* sizes, const std::uint64_t* stride_bytes,
                             const unsigned* box, const unsigned* element_strides, int interleave,
                             int swizzle, int l2_promotion,
                             int fill) = library["cuTensorMapEncodeTiled"];
};

/// Loads the driver on first use. Throws MissingLibrary.
[[nodiscard]] const Driver& driver();

/// Throws std::runtime_error, "<what>: <the driver's words>", unless the call succeeded.
void check(Error error, const char* what);

/// Owns a handle, given the driver's function that destroys it.
using Owned = std::unique_ptr<void, Error (*)(Handle)>;

}  // namespace fmha::cuda
