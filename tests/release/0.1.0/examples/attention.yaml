source: attention.cu
entry: attention<{dtype}, {head_dim}, {tile_n}>

supports: {head_dim: [64, 128], dtype: any, mask: any}
parameters:
  warps: [4, 8, 16]
  tile_n: [32, 64]
constraints:
  - tile_n >= 4 * warps

grid: [cdiv(seqlen_q, warps), batch * heads]
block: [32, warps]
shared: 2 * tile_n * head_dim * 2
arguments: [q, k, v, o, int seqlen_q, int seqlen_k, int heads / kv_heads,
            "int causal ? diagonal : seqlen_k", float scale]
