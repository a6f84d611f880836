#pragma once

#include <memory>

#include "device/family.hpp"

namespace fmha {

/// cpu/flash: tiled online-softmax attention in fp32, on fp16 and bf16 tensors.
[[nodiscard]] std::shared_ptr<const Family> cpu_flash_family();

}  // namespace fmha
