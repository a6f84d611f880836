#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fmha::emulator::cuda {

/// What the driver's test double keeps in a tensor map: four dimensions of 16-bit elements,
/// innermost first. A box is `box_planes` times `box_rows` rows of 128 bytes, swizzled.
struct TensorDescription {
  static constexpr int row_bytes = 128;

  std::byte* data;
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 4> stride_bytes;
  int box_rows;
  int box_planes;

  [[nodiscard]] int box_bytes() const { return box_planes * box_rows * row_bytes; }
};

}  // namespace fmha::emulator::cuda
