#include "device/backends.hpp"

#include <algorithm>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/discovery.hpp"
#include "device/cuda/driver.hpp"
#include "device/cuda/nvcc.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/gpu/rtc.hpp"
#include "device/hip/discovery.hpp"
#include "device/hip/hip_device.hpp"
#include "device/hip/hiprtc.hpp"
#include "device/hip/runtime.hpp"

namespace fmha {

std::vector<DeviceInfo> find_devices(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return {open_cpu_device()->info()};
  std::vector<DeviceInfo> devices{describe_gpu(kind, 0)};
  const int count = kind == DeviceKind::hip ? hip::device_count() : cuda::device_count();
  for (int index = 1; index < count; ++index) devices.push_back(describe_gpu(kind, index));
  // The newest GPU speaks for the machine. An older one beside it is refused when it is opened.
  if (kind == DeviceKind::cuda) {
    cuda::require_usable(std::ranges::max(devices, {}, &DeviceInfo::compute_capability));
  }
  std::ignore = compiler_version(kind);
  return devices;
}

DeviceInfo find_architecture(std::string_view arch) {
  return arch.starts_with("gfx") ? hip::describe_architecture(arch)
                                 : cuda::describe_architecture(arch);
}

DeviceInfo describe_gpu(DeviceKind kind, int index) {
  return kind == DeviceKind::hip ? hip::describe_device(index) : cuda::describe_device(index);
}

std::unique_ptr<Device> open_device(DeviceKind kind, int index) {
  if (kind == DeviceKind::cpu) return open_cpu_device();
  const DeviceInfo info = describe_gpu(kind, index);
  return kind == DeviceKind::hip ? hip::open_device(info) : cuda::open_device(info);
}

const gpu::Runtime& runtime_of(DeviceKind kind) {
  if (kind == DeviceKind::hip) return hip::runtime();
  return cuda::driver();
}

std::string compiler_version(DeviceKind kind) {
  return kind == DeviceKind::hip ? hip::compiler_version() : cuda::compiler_version();
}

std::string compile_target(const DeviceInfo& device) {
  return device.kind == DeviceKind::hip ? device.id.arch : cuda::compile_target(device);
}

Binary compile_for(DeviceKind kind, const Program& program) {
  if (kind == DeviceKind::hip) return hip::compile_cached(program);
  return program.entry.empty() ? cuda::compile_cached(program) : cuda::compile_with_either(program);
}

Resources resources_of(DeviceKind kind, const Binary& binary) {
  const std::string symbol = gpu::entry_symbol(binary.image);
  if (kind == DeviceKind::hip) return hip::resources_in(binary.log, symbol);
  // A shipped program may also have a small kernel that merges, whose registers would mislead.
  Resources resources = cuda::resources_in(binary.log, symbol.empty() ? "attention" : symbol);
  if (const std::string note = cuda::nvcc_note_in(binary.log); !note.empty()) {
    resources.warning += (resources.warning.empty() ? "" : "; ") + note;
  }
  return resources;
}

}  // namespace fmha
