#include "device/cuda/discovery.hpp"

#include <fmt/core.h>

#include "device/cuda/driver.hpp"
#include "device/cuda/nvml.hpp"
#include "problem/error.hpp"
#include "problem/nvidia.hpp"

namespace fmha::cuda {
namespace {

struct Rating {
  std::string_view model;
  int least_units;
  double tflops;
};

// At the rated clock, not the highest: an H100 SXM boosts to 1980 MHz, and is rated at 1830.
// A card must have all its units too, which rules out partitions and cut-down models.
constexpr std::array ratings{Rating{"A100", 108, 312},          Rating{"H100 80GB HBM3", 132, 989},
                             Rating{"H100 PCIe", 114, 756},     Rating{"NVIDIA H200", 132, 989},
                             Rating{"RTX 4090", 128, 165},      Rating{"RTX 5090", 170, 209.5},
                             Rating{"NVIDIA B200", 148, 2250},  Rating{"NVIDIA B300", 148, 2250},
                             Rating{"NVIDIA GB200", 148, 2500}, Rating{"NVIDIA GB300", 148, 2500}};

/// The release, where NVML tells it; else the CUDA version that the driver offers.
std::string driver_version() {
  if (const std::optional<std::string> release = driver_release()) return *release;
  return "cuda " + offered_release().value_or(Release{}).text();
}

/// From the memory's clock and bus width; nothing if the driver does not tell them.
std::optional<double> memory_gbps_of(int index, int capability) {
  int clock_khz = 0;
  int bus_bits = 0;
  driver().device_attribute(&clock_khz, DeviceAttribute::memory_clock_khz, index);
  driver().device_attribute(&bus_bits, DeviceAttribute::memory_bus_bits, index);
  if (clock_khz <= 0 || bus_bits <= 0) return std::nullopt;
  return memory_gbps(capability, clock_khz, bus_bits);
}

}  // namespace

std::optional<Release> offered_release() try {
  int version = 0;
  if (driver().version(&version) != 0) return std::nullopt;
  return Release{version / 1000, version % 1000 / 10};
} catch (const MissingLibrary&) {
  return std::nullopt;
}

int device_count() {
  check(driver().init(0), "starting the CUDA driver");
  int count = 0;
  check(driver().device_count(&count), "counting GPUs");
  return count;
}

DeviceInfo describe_device(int index) {
  const Driver& api = driver();
  if (const int count = device_count(); index >= count) {
    throw std::runtime_error(
        fmt::format("there is no cuda:{}; the driver sees {} GPUs", index, count));
  }
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    check(api.device_attribute(&value, which, index), "reading a GPU's attributes");
    return value;
  };
  std::array<char, 256> name{};
  check(api.device_name(name.data(), name.size(), index), "reading a GPU's name");
  std::size_t memory_bytes = 0;
  check(api.device_memory(&memory_bytes, index), "reading a GPU's memory size");
  using enum DeviceAttribute;
  const int capability = 10 * attribute(capability_major) + attribute(capability_minor);
  return {.kind = DeviceKind::cuda,
          .index = index,
          .id = {name.data(), fmt::format("sm_{}", capability), attribute(multiprocessors)},
          .driver = driver_version(),
          .compute_capability = capability,
          .memory_bytes = static_cast<std::int64_t>(memory_bytes),
          .cache_bytes = attribute(l2_bytes),
          .shared_bytes = attribute(shared_bytes_per_multiprocessor),
          .memory_gbps = memory_gbps_of(index, capability)};
}

double memory_gbps(int capability, int clock_khz, int bus_bits) {
  // GB10 gives its LPDDR5X's transfer rate, 8533 million a second, as the clock.
  const int transfers_per_clock = capability == 121 ? 1 : 2;
  return clock_khz * 1e-6 * transfers_per_clock * bus_bits / 8;
}

DeviceInfo describe_architecture(std::string_view arch) {
  std::string known;
  for (const NvidiaArchitecture& each : nvidia_architectures) {
    const std::string name(each.name);
    known += (known.empty() ? "" : ", ") + name;
    if (arch != name && arch != name + "a") continue;
    return {.kind = DeviceKind::cuda,
            .id = {name, name, each.units},
            .compute_capability = each.capability,
            .cache_bytes = each.l2_mib << 20,
            .shared_bytes = each.shared_kib << 10};
  }
  throw InputError(fmt::format("--arch: '{}' is not known; choose from {}", arch, known));
}

std::optional<double> rated_tflops(const DeviceId& device) {
  // The NVL cards have the SXM cards' units, at a lower clock.
  if (device.name.ends_with("NVL")) return std::nullopt;
  for (const auto& [model, units, tflops] : ratings) {
    if (device.name.find(model) != std::string::npos && device.units >= units) return tflops;
  }
  return std::nullopt;
}

}  // namespace fmha::cuda
