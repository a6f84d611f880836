#include "device/cuda/driver.hpp"

#include <fmt/core.h>

namespace fmha::cuda {

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

void check(Error error, const char* what) {
  if (error == 0) return;
  const char* text = nullptr;
  driver().error_string(error, &text);
  throw std::runtime_error(
      fmt::format("{}: {} (CUDA error {})", what, text != nullptr ? text : "unknown error", error));
}

}  // namespace fmha::cuda
