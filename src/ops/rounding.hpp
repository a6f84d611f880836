#pragma once

// Rounding to the 16-bit types. Free of branches on the data, so that loops vectorise.

#include <bit>
#include <cstdint>

#include "problem/dtype.hpp"

namespace fmha::reference {

/// The spacing of the dtype's numbers at `value`.
[[nodiscard]] inline float ulp_at(float value, DType dtype) {
  const auto binade = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0x7f800000);
  const float least_normal = dtype == DType::bf16 ? 0x1p-126F : 0x1p-14F;
  const float epsilon = dtype == DType::bf16 ? 0x1p-7F : 0x1p-10F;
  return (binade < least_normal ? least_normal : binade) * epsilon;
}

/// The dtype's nearest number, ties to even. `value` must be within the dtype's range.
[[nodiscard]] inline float round_to(float value, DType dtype) {
  if (dtype == DType::bf16) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return std::bit_cast<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
  }
  // Floats near `shift` are one fp16 ulp apart, so the addition does the rounding.
  const float shift = ulp_at(value, dtype) * 0x1.8p23F;
  return (value + shift) - shift;
}

/// The bits of round_to(value, dtype): the inverse of widen().
[[nodiscard]] inline std::uint16_t narrow(float value, DType dtype) {
  const auto bits = std::bit_cast<std::uint32_t>(round_to(value, dtype));
  if (dtype == DType::bf16) return bits >> 16;
  const std::uint32_t magnitude = bits & 0x7fffffff;
  const auto size = std::bit_cast<float>(magnitude);
  const std::uint32_t normal = (magnitude >> 13) - ((127 - 15) << 10);
  // Floats from 0.5 up are 2^-24 apart, as fp16's subnormals are.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(size + 0.5F) & 0x3ff;
  return (bits >> 16 & 0x8000) | (size < 0x1p-14F ? subnormal : normal);
}

}  // namespace fmha::reference
