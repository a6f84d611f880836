#include "device/cuda/driver.hpp"

#include <fmt/core.h>

namespace fmha::cuda {

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

void check(Error error, const char* what) { driver().check(error, what); }

void Driver::check(Error error, const char* what) const {
  if (error == 0) return;
  const char* text = nullptr;
  error_string(error, &text);
  throw std::runtime_error(
      fmt::format("{}: {} (CUDA error {})", what, text != nullptr ? text : "unknown error", error));
}

Error Driver::copy(void* to, const void* from, std::size_t bytes, Handle stream) const {
  return copy_async(to, from, bytes, stream);
}

Error Driver::allow_shared_bytes(Handle function, int bytes) const {
  constexpr int max_dynamic_shared_bytes = 8;
  return function_set(function, max_dynamic_shared_bytes, bytes);
}

Error Driver::launch(Handle function, const gpu::Geometry& geometry, unsigned shared_bytes,
                     Handle stream, const void* const* parameters) const {
  const auto& [grid, block, cluster, starts_early] = geometry;
  std::array<LaunchAttribute, 2> attributes{};
  unsigned count = 0;
  if (cluster > 1) attributes[count++] = {LaunchAttribute::cluster_dimension, {cluster, 1, 1}};
  if (starts_early) attributes[count++] = {LaunchAttribute::programmatic_serialization, {1}};
  const LaunchConfig config{grid, block, shared_bytes, stream, attributes.data(), count};
  return launch_kernel(&config, function, parameters, nullptr);
}

}  // namespace fmha::cuda
