#pragma once

#include "cli/options.hpp"
#include "device/family.hpp"

namespace fmha::cli {

struct Kernels {
  Families known;  ///< The shipped families, then those opened from files.
  /// Those that --kernel and --lib name, or else the shipped kernels; in the order of `known`,
  /// which breaks ties.
  Families own;
  bool are_named = false;
  Families baselines;
};

/// Opens the files among `--kernel`, `--lib` and `--baseline`, and the peers. Throws InputError.
[[nodiscard]] Kernels open_kernels(const CommonOptions& options, const Families& shipped);

}  // namespace fmha::cli
