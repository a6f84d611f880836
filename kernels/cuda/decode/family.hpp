#pragma once

#include "device/family.hpp"

namespace fmha {

/// cuda/decode: split-KV attention for a few query tokens, for sm_80 and later.
[[nodiscard]] std::shared_ptr<const Family> cuda_decode_family();

}  // namespace fmha
