# Chunked prefill and speculative decoding: a few new queries on a long KV cache.
defaults: {heads: 32, kv_heads: 8, head_dim: 128, dtype: bf16, mask: causal}
shapes:
  - {batch: 1, seqlen_q: [128, 256, 384, 640], seqlen_k: [4096, 16384]}
  - {batch: [4, 16], seqlen_q: 32, seqlen_k: 8192}
