#pragma once

// The device's inner loops, each on one thread, in the best instruction set the CPU has.

#include <cstdint>
#include <span>
#include <string>

#include "device/device.hpp"

namespace fmha::cpu {

/// "avx512", "avx2", "neon", or Highway's name for its fallback.
[[nodiscard]] std::string simd_target();

/// A sum that changes whenever one word does, and nearly always when words change places.
[[nodiscard]] std::uint32_t checksum_words(std::span<const std::uint32_t> words);

/// Device::compare for the rows from `first_row` up to `end_row`.
[[nodiscard]] Difference compare_rows(const Comparison& comparison, std::int64_t first_row,
                                      std::int64_t end_row);

/// Keeps the multiply-add units full for some milliseconds, and returns the FLOPs done.
[[nodiscard]] std::int64_t run_multiply_adds();

}  // namespace fmha::cpu
