source: gallery.cu
entry: play
supports: {head_dim: 64, dtype: any}
parameters: {trick: 0}
grid: [seqlen_q, batch * heads]
block: 1
workspace: batch * heads * seqlen_q * (280 + 136 * seqlen_k)
arguments: [q, k, v, o, workspace, int seqlen_q, int seqlen_k, float scale, int bf16, int trick]
