#include "device/hip/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/hip/runtime.hpp"
#include "problem/error.hpp"

namespace fmha::hip {
namespace {

/// The largest GPU of an architecture.
struct Architecture {
  std::string_view name;
  int units;
  std::int64_t cache_mib;  ///< The Infinity Cache, which HIP does not report; else the L2.
  std::int64_t lds_kib = 64;
};

constexpr std::array architectures{
    Architecture{"gfx908", 120, 8},   Architecture{"gfx90a", 110, 8},
    Architecture{"gfx942", 304, 256}, Architecture{"gfx950", 256, 256, 160},
    Architecture{"gfx1030", 80, 128}, Architecture{"gfx1100", 96, 96},
    Architecture{"gfx1101", 60, 64},  Architecture{"gfx1102", 32, 32},
    Architecture{"gfx1103", 12, 2},   Architecture{"gfx1150", 16, 2},
    Architecture{"gfx1151", 40, 32},  Architecture{"gfx1200", 32, 32},
    Architecture{"gfx1201", 64, 64}};

struct Rating {
  std::string_view arch;
  int units;
  std::string_view model;  ///< Only where needed: some drivers call every card "Radeon Graphics".
  double tflops;
  double gbps;
};

// An MI250 is two devices, each with half of the card's figures.
constexpr std::array ratings{
    Rating{"gfx90a", 104, "", 181, 1638},        Rating{"gfx90a", 110, "", 191.5, 1638},
    Rating{"gfx942", 228, "MI300A", 981, 5300},  Rating{"gfx942", 304, "MI300X", 1307, 5300},
    Rating{"gfx942", 304, "MI325X", 1307, 6000}, Rating{"gfx950", 256, "MI350X", 2307, 8000},
    Rating{"gfx950", 256, "MI355X", 2517, 8000}, Rating{"gfx1100", 96, "7900 XTX", 123, 960},
    Rating{"gfx1100", 96, "W7900", 123, 864},    Rating{"gfx1100", 84, "7900 XT", 103, 800},
    Rating{"gfx1151", 40, "", 59, 256}};

/// Too large a figure only slows the flush, so an unknown GPU gets the largest known.
std::int64_t last_level_mib(std::string_view arch) {
  const auto known = std::ranges::find(architectures, arch, &Architecture::name);
  if (known != architectures.end()) return known->cache_mib;
  return std::ranges::max(architectures, {}, &Architecture::cache_mib).cache_mib;
}

std::string runtime_version() {
  int version = 0;
  runtime().check(runtime().version(&version), "reading HIP's version");
  return fmt::format("hip {}.{}.{}", version / 10'000'000, version / 100'000 % 100,
                     version % 100'000);
}

}  // namespace

int device_count() {
  int count = 0;
  runtime().check(runtime().device_count(&count), "looking for AMD GPUs");
  return count;
}

DeviceInfo describe_device(int index) {
  if (const int count = device_count(); index >= count) {
    throw std::runtime_error(fmt::format("there is no hip:{}; HIP sees {} GPUs", index, count));
  }
  Properties properties{};
  runtime().check(runtime().properties(&properties, index), "reading a GPU's properties");
  // Code for the bare processor runs whatever its features, such as ECC, are set to.
  const std::string target = properties.target.data();
  const std::string arch = target.substr(0, target.find(':'));
  const std::string name = properties.name.data();
  const bool is_rdna = arch.starts_with("gfx1");
  return {.kind = DeviceKind::hip,
          .index = index,
          .id = {name.empty() ? arch : name, arch, properties.multiprocessors * (is_rdna ? 2 : 1)},
          .driver = runtime_version(),
          .memory_bytes = static_cast<std::int64_t>(properties.memory_bytes),
          .cache_bytes = std::max<std::int64_t>(properties.l2_bytes, last_level_mib(arch) << 20),
          .shared_bytes = static_cast<std::int64_t>(properties.lds_bytes_per_block)};
}

DeviceInfo describe_architecture(std::string_view arch) {
  std::string known;
  for (const auto& [name, units, cache_mib, lds_kib] : architectures) {
    known.append(known.empty() ? "" : ", ").append(name);
    if (name != arch.substr(0, arch.find(':'))) continue;
    return {.kind = DeviceKind::hip,
            .id = {std::string(name), std::string(name), units},
            .cache_bytes = cache_mib << 20,
            .shared_bytes = lds_kib << 10};
  }
  throw InputError(fmt::format("--arch: '{}' is not known; choose from {}", arch, known));
}

std::optional<Peak> rated_peak(const DeviceId& device) {
  for (const auto& [arch, units, model, tflops, gbps] : ratings) {
    if (device.arch == arch && device.units == units &&
        device.name.find(model) != std::string::npos) {
      return Peak{tflops, PeakSource::rated, gbps};
    }
  }
  return std::nullopt;
}

}  // namespace fmha::hip
