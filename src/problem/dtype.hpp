#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "problem/names.hpp"

namespace fmha {

enum class DType { fp16, bf16, fp32 };
constexpr std::array<std::string_view, 3> names(DType) { return {"fp16", "bf16", "fp32"}; }

[[nodiscard]] constexpr std::int64_t element_bytes(DType dtype) {
  return dtype == DType::fp32 ? 4 : 2;
}

}  // namespace fmha
