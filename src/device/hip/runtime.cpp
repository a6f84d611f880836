#include "device/hip/runtime.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace fmha::hip {

std::vector<std::string> library_candidates(const std::string& name,
                                            const std::string& last_folder) {
  std::vector<std::string> folders{"", "/opt/rocm/lib/"};
  if (!last_folder.empty()) folders.push_back(last_folder);
  if (const char* root = std::getenv("ROCM_PATH"); root != nullptr && *root != '\0') {
    folders = {std::string(root) + "/lib/"};
  }
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const char* suffix : {".so.7", ".so.6", ".so"}) files.push_back(folder + name + suffix);
  }
  return files;
}

Runtime::Runtime()
    : gpu::Runtime(DeviceKind::hip, {library_candidates("libamdhip64"),
                                     "AMD GPUs need ROCm 6 or 7: install it, or set ROCM_PATH"}) {}

void Runtime::check(Error error, const char* what) const {
  if (error == 0) return;
  throw std::runtime_error(fmt::format("{}: {} (HIP error {})", what, error_string(error), error));
}

Error Runtime::copy(void* to, const void* from, std::size_t bytes, Handle stream) const {
  constexpr int direction_from_addresses = 4;
  return copy_async(to, from, bytes, direction_from_addresses, stream);
}

// A launch may use all of the LDS without asking first.
Error Runtime::allow_shared_bytes(Handle /*function*/, int /*bytes*/) const { return 0; }

Error Runtime::launch(Handle function, const gpu::Geometry& geometry, unsigned shared_bytes,
                      Handle stream, const void* const* parameters) const {
  constexpr Error not_supported = 801;
  const auto& [grid, block, cluster, starts_early] = geometry;
  if (cluster != 1) return not_supported;
  return launch_kernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                       shared_bytes, stream, parameters, nullptr);
}

const Runtime& runtime() {
  static const Runtime loaded;
  return loaded;
}

}  // namespace fmha::hip
