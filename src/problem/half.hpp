#pragma once

#include <bit>
#include <cstdint>

#include "problem/dtype.hpp"

namespace fmha {

/// The value of a 16-bit element, exactly. Free of branches on the data, so that loops vectorise.
[[nodiscard]] inline float widen(std::uint16_t bits, DType dtype) {
  const std::uint32_t wide = bits;
  if (dtype == DType::bf16) return std::bit_cast<float>(wide << 16);
  // Moved into place, an fp16 magnitude is 2^112 too small as a float, subnormals included.
  const std::uint32_t magnitude = (wide & 0x7fff) << 13;
  const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  const std::uint32_t special = (wide & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  return std::bit_cast<float>(finite | special | (wide & 0x8000) << 16);
}

}  // namespace fmha
