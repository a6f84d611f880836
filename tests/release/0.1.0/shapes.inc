/* Shapes for lookup.c and lookup.cpp. The designators are in the released order. */
SHAPE("exact", .batch = 4, .heads = 8, .seqlen_q = 1024, .head_dim = 128)
SHAPE("nearest", .batch = 4, .heads = 8, .seqlen_q = 3000, .head_dim = 128)
SHAPE("miss", .batch = 4, .heads = 8, .seqlen_q = 1024, .head_dim = 72)
SHAPE("every key", .op = "attention", .batch = 2, .heads = 4, .kv_heads = 2, .seqlen_q = 8,
      .seqlen_k = 48, .head_dim = 32, .head_dim_v = 16, .dtype = "bf16", .mask = "causal",
      .window = 24, .scale = 0.25, .softcap = 30, .sinks = 1, .layout = "bshd",
      .seqlens_q = lengths_q, .seqlens_k = lengths_k, .page_size = 16, .lse = 1)
SHAPE("norm", .op = "rmsnorm_residual", .rows = 8, .features = 256, .eps = 1e-5,
      .write_residual = 1)
SHAPE("geglu", .op = "geglu", .rows = 16, .features = 256, .gelu = "erf")
