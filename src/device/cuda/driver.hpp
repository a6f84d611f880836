#pragma once

#include <cstdint>

#include "device/gpu/runtime.hpp"

// The part of the CUDA driver's interface that is used here and that HIP does not share.

namespace fmha::cuda {

using gpu::Error;
using gpu::Handle;
using gpu::Owned;
using HostFunction = void (*)(void*);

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
  static constexpr int programmatic_serialization = 6;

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

struct Driver final : gpu::Runtime {
  Driver() : Runtime(DeviceKind::cuda, {{"libcuda.so.1"}, "an NVIDIA driver is needed"}) {}

  void check(Error error, const char* what) const override;
  Error copy(void* to, const void* from, std::size_t bytes, Handle stream) const override;
  Error allow_shared_bytes(Handle function, int bytes) const override;
  Error launch(Handle function, const gpu::Geometry& geometry, unsigned shared_bytes, Handle stream,
               const void* const* parameters) const override;

  Error (*error_string)(Error, const char**) = library["cuGetErrorString"];

  Error (*device_name)(char*, int, int) = library["cuDeviceGetName"];
  Error (*device_attribute)(int*, DeviceAttribute, int) = library["cuDeviceGetAttribute"];
  Error (*device_memory)(std::size_t*, int) = library["cuDeviceTotalMem_v2"];

  Error (*context_retain)(Handle*, int) = library["cuDevicePrimaryCtxRetain"];
  Error (*context_release)(int) = library["cuDevicePrimaryCtxRelease_v2"];
  Error (*context_set)(Handle) = library["cuCtxSetCurrent"];

  Error (*copy_async)(void*, const void*, std::size_t, Handle) = library["cuMemcpyAsync"];
  Error (*event_record)(Handle, Handle, unsigned) = library["cuEventRecordWithFlags"];

  Error (*capture_begin)(Handle, int) = library["cuStreamBeginCapture_v2"];
  Error (*capture_end)(Handle, Handle*) = library["cuStreamEndCapture"];
  Error (*graph_destroy)(Handle) = library["cuGraphDestroy"];
  Error (*graph_instantiate)(Handle*, Handle,
                             unsigned long long) = library["cuGraphInstantiateWithFlags"];
  Error (*graph_upload)(Handle, Handle) = library["cuGraphUpload"];
  Error (*graph_launch)(Handle, Handle) = library["cuGraphLaunch"];
  Error (*graph_exec_destroy)(Handle) = library["cuGraphExecDestroy"];

  Error (*function_set)(Handle, int, int) = library["cuFuncSetAttribute"];
  Error (*launch_kernel)(const LaunchConfig*, Handle, const void* const*,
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

}  // namespace fmha::cuda
