# Uses every key, kind of argument and kind of name. The kernel checks them as it is compiled.
name: everything
device: cuda
source: every_key.cu
include: [headers]
entry: every_key<{head_dim}, {tile}>
parameters: {tile: [16, 32, 48], unroll: 2}
defines:
  ARITHMETIC: cdiv(7, 2) + div(7, 2) + mod(7, 2) + min(1, 2) + max(1, 2) + 2 ^ 3 + 6 / 2 - 1
  LOGIC: "heads > 1 && (bf16 || bshd) ? 5 : 6"
  CHOICES: causal + 2 * causal_top_left + 4 * swiglu + 8 * window
  DIAGONAL: diagonal
  STRIDES: q_stride_b + q_stride_h + q_stride_s
  DEVICE: units + compute_capability + (shared_limit > 0)
options: [-DFROM_OPTIONS=3]
supports: {head_dim: [64], dtype: any, mask: [none, causal], sinks: any}
constraints: [tile <= 32, heads <= 8]
grid: [2 * cdiv(seqlen_q, tile), heads, batch]
block: [32, 2]
cluster: 2
shared: 1024
workspace: 64 * heads
arguments:
  - sinks
  - workspace
  - nullptr
  - int heads
  - int64 k_stride_b
  - float scale
  - double softcap
  - {tma: k, box: [tile, 64], swizzle: 128}
  - [q, o, int seqlen_q]
