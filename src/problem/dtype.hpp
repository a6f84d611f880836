#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "problem/names.hpp"

namespace fmha {

/// A problem has one of the 16-bit types. The others are for its side tensors.
enum class DType { fp16, bf16, fp32, int32 };
constexpr std::array<std::string_view, 4> names(DType) { return {"fp16", "bf16", "fp32", "int32"}; }

[[nodiscard]] constexpr std::int64_t element_bytes(DType dtype) {
  return dtype == DType::fp16 || dtype == DType::bf16 ? 2 : 4;
}

}  // namespace fmha
