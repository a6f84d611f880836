source: attention_tma.cu
entry: attention
defines: {HEAD_DIM: head_dim}

supports: {head_dim: [64, 128]}
parameters: {warps: [8, 16], tile_n: 64}
constraints: [compute_capability >= 90]

grid: [cdiv(seqlen_q, warps), heads, batch]
block: [32, warps]
arguments:
  - {tma: k, box: [tile_n, head_dim]}
  - {tma: v, box: [tile_n, head_dim]}
  - [q, o, int seqlen_q, int seqlen_k, int heads / kv_heads, float scale]
