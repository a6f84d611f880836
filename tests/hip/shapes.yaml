# What the AMD kernels are verified on: under the emulator by the tests, and on a GPU by
#   fmha-tune --device hip --shapes tests/hip/shapes.yaml --all
shapes:
  - {heads: 1, seqlen: 1, head_dim: 64}
  - {batch: 2, heads: 4, kv_heads: 2, seqlen_q: 17, seqlen_k: 63, head_dim: 64, layout: bshd, scale: 0.3}
  - {heads: 2, seqlen_q: 150, seqlen_k: 77, head_dim: 64, mask: causal}
  - {heads: 1, seqlen_q: 70, seqlen_k: 333, head_dim: 64, mask: causal}
  - {heads: 1, seqlen_q: 263, seqlen_k: 290, head_dim: 64, mask: causal, window: 100}
  - {heads: 1, seqlen_q: 140, seqlen_k: 50, head_dim: 64, mask: causal_top_left, window: 3}
  - {batch: 2, heads: 3, kv_heads: 1, seqlen_q: 1, seqlen_k: 301, head_dim: 128, dtype: bf16}
  - {heads: 1, seqlen_q: 129, seqlen_k: 130, head_dim: 128, dtype: bf16, layout: bshd}
  - {heads: 2, seqlen_q: 100, seqlen_k: 190, head_dim: 128, dtype: bf16, mask: causal_top_left}
