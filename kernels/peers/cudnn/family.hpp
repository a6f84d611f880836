#pragma once

#include "device/family.hpp"

namespace fmha {

/// The baseline `cudnn`: cuDNN's fused attention. Without cuDNN, compiler() throws MissingLibrary.
[[nodiscard]] std::shared_ptr<const Family> cudnn_family();

}  // namespace fmha
