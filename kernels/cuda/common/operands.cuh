// The problem, as the kernels that work out their own addresses receive it.
#pragma once

#include "common/types.cuh"

/// A tensor in global memory. Strides are in bytes, and every row starts on a multiple of 16.
struct Strided {
  char* data;
  i64 batch_stride;
  i64 head_stride;
  i64 position_stride;

  FMHA_DEVICE char* row(int batch, int head, int position) const {
    return data + batch * batch_stride + head * head_stride + position * position_stride;
  }
};

struct Operands {
  Strided q;
  Strided k;
  Strided v;
  Strided o;
  float scale_log2;
  int seqlen_q;
  int seqlen_k;
  int diagonal;   ///< Under a causal mask, query i sees the keys up to i + diagonal.
  Divisor group;  ///< Query heads to a KV head.

  /// One past the last key that a query sees; 0 or less if it sees none.
  template <bool Causal>
  FMHA_DEVICE int keys_seen(int position) const {
    return Causal ? lesser(seqlen_k, lesser(position, seqlen_q - 1) + diagonal + 1) : seqlen_k;
  }
};

/// Takes the lowest digit, to this base, off `number`.
FMHA_DEVICE int take_digit(int& number, const Divisor& base) {
  const int whole = number;
  number = base.quotient(whole);
  return whole - number * base.value;
}
