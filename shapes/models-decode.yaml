# The layers of models-prefill.yaml, for one new token after 4095.
defaults: {dtype: bf16, mask: causal, batch: [1, 8], seqlen_q: 1, seqlen_k: 4096, head_dim: 128}
shapes:
  - {label: Llama-3.1-8B, heads: 32, kv_heads: 8}
  - {label: Qwen2.5-7B, heads: 28, kv_heads: 4}
  - {label: gemma-3-27b, heads: 32, kv_heads: 16, scale: 0.07715167498104596, window: [none, 1024]}
  - {label: gpt-oss-120b, heads: 64, kv_heads: 8, head_dim: 64, sinks: true, window: [none, 128]}
  - {label: DeepSeek-V3, heads: 128, head_dim: 192, head_dim_v: 128, scale: 0.1352337788608801}
