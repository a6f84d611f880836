#pragma once

#include <stdexcept>

#include "kernels/families.hpp"

namespace fmha::test {

/// "hopper" for cuda/hopper, and so on for each shipped family that NVRTC compiles.
[[nodiscard]] inline std::vector<std::string> cuda_family_folders() {
  constexpr std::string_view prefix = "cuda/";
  std::vector<std::string> folders;
  for (const auto& family : shipped_families()) {
    if (family->is_baseline() || !family->name().starts_with(prefix)) continue;
    if (!family->computes(OpKind::attention)) continue;
    folders.push_back(family->name().substr(prefix.size()));
  }
  return folders;
}

[[nodiscard]] inline std::shared_ptr<const Family> cuda_family(const std::string& folder) {
  for (const auto& family : shipped_families()) {
    if (family->name() == "cuda/" + folder) return family;
  }
  throw std::invalid_argument("cuda/" + folder + " is not shipped");
}

}  // namespace fmha::test
