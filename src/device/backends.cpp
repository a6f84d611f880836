#include "device/backends.hpp"

#include <stdexcept>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/discovery.hpp"
#include "device/cuda/nvrtc.hpp"

namespace fmha {

std::vector<DeviceInfo> find_devices(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return {open_cpu_device()->info()};
  if (kind == DeviceKind::hip) throw std::runtime_error("this release has no HIP back end");
  std::vector<DeviceInfo> devices{cuda::describe_device(0)};
  for (int index = 1; index < cuda::device_count(); ++index) {
    devices.push_back(cuda::describe_device(index));
  }
  std::ignore = cuda::compiler_version();
  return devices;
}

DeviceInfo find_architecture(std::string_view arch) { return cuda::describe_architecture(arch); }

std::unique_ptr<Device> open_device(DeviceKind kind, int index) {
  if (kind == DeviceKind::cpu) return open_cpu_device();
  return cuda::open_device(cuda::describe_device(index));
}

Binary compile_for(DeviceKind /*kind*/, const Program& program) {
  return cuda::compile_cached(program);
}

Resources resources_of(DeviceKind /*kind*/, const Binary& binary) {
  return cuda::resources_in(binary.log);
}

}  // namespace fmha
