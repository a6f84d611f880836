#pragma once

#include <cstdint>

#include "problem/dtype.hpp"
#include "reference/visible_keys.hpp"

namespace fmha::reference {

/// One query and where its results go.
struct Row {
  const std::uint16_t* query;
  KeyRange keys;
  float sink;  ///< Minus infinity if there is none.
  float* output;
  float* tolerance;
};

/// Some queries of one KV head. It is plain data because it passes between code built for different
/// instruction sets, which must have no inline function in common: the linker keeps one copy.
struct Block {
  DType dtype;
  std::int64_t head_dim;
  std::int64_t head_dim_v;
  float scale;
  float softcap;  ///< 0 if there is none.
  const std::uint16_t* k;
  std::int64_t k_stride;
  const std::uint16_t* v;
  std::int64_t v_stride;
  const Row* rows;
  std::int64_t row_count;
};

// The two builds of block.cpp. Each writes the output and the tolerance of every row.
void attend_portable(const Block& block);
void attend_avx2(const Block& block);  ///< On x86-64 only; needs AVX2 and FMA.

}  // namespace fmha::reference
