// What the kernels and their host code must agree on: the arguments, and a block's LDS.
#pragma once

#include "common/types.cuh"

namespace amd {

/// Rows are found by a multiplication of 24 bits, which takes a quarter of the time of a full one.
constexpr u32 largest_row_stride = (1 << 24) - 1;

/// A tensor in global memory. Strides are in bytes, and every row starts on a multiple of 16.
struct Tensor {
  char* data;
  i64 batch_stride;
  i64 head_stride;
  u32 row_stride;

  FMHA_INLINE char* row(int batch, int head, int position) const {
    return data + batch * batch_stride + head * head_stride + position * i64{row_stride};
  }
};

/// Query i sees the `window` keys that end with key i + `diagonal`, as far as they exist. Without
/// a mask or a window, the two are large enough not to matter.
struct Params {
  Tensor q;
  Tensor k;
  Tensor v;
  Tensor o;
  float scale_log2;
  int heads;
  int group;  ///< Query heads to a KV head.
  int seqlen_q;
  int seqlen_k;
  int diagonal;
  int window;
};

struct Plan {
  int wave_lanes;  ///< 32 with WMMA, 64 with MFMA.
  int head_dim;
  int tile_m;
  int tile_n;
  int waves;
  bool fuse_k;  ///< K goes from global memory straight to the product.

  /// The rows and columns of a matrix instruction's result.
  constexpr int side() const { return wave_lanes / 2; }
  constexpr int threads() const { return waves * wave_lanes; }
  /// Groups of side() query rows that each wave takes.
  constexpr int strips() const { return tile_m / waves / side(); }

  // An odd number of chunks to a row puts the same chunk of eight rows in different banks.
  constexpr int k_pitch() const { return 2 * head_dim + 16; }
  constexpr int v_pitch() const { return 2 * tile_n + 16; }

  /// V comes first, transposed.
  constexpr int k_offset() const { return head_dim * v_pitch(); }
  constexpr int lds_bytes() const { return k_offset() + (fuse_k ? 0 : tile_n * k_pitch()); }
};

}  // namespace amd
