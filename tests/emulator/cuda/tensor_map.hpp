#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fmha::emulator::cuda {

/// What the driver's test double keeps in a tensor map: four dimensions of 16-bit elements,
/// innermost first. A box is `box_rows` rows of 128 bytes under the 128-byte swizzle.
struct TensorDescription {
  static constexpr int row_bytes = 128;

  std::byte* data;
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 4> stride_bytes;
  int box_rows;

  [[nodiscard]] int box_bytes() const { return box_rows * row_bytes; }
};

}  // namespace fmha::emulator::cuda
