#pragma once

#include "cli/options.hpp"
#include "device/family.hpp"

namespace fmha::cli {

struct Kernels {
  Families known;                  ///< The shipped families, then the user's.
  std::vector<std::string> named;  ///< The names of those that --kernel and --lib ask for.
};

/// Opens the manifests among `--kernel`, and each `--lib`. Throws InputError.
[[nodiscard]] Kernels open_kernels(const CommonOptions& options, const Families& shipped);

}  // namespace fmha::cli
