# What fmha-tune searches unless told otherwise.
spaces:
  - {kernel: [cpu/fused, cpu/separate], block: [2048, 8192, 32768, 262144]}
  - kernel: [cuda/fused, cuda/separate, hip/fused, hip/separate]
  - kernel: [cuda/fused, cuda/separate, hip/fused, hip/separate]
    when: {op: [swiglu, geglu]}
    threads: [128, 256, 512]
    vector: [2, 4, 8]
    rows_per_block: [1, 2]
  - kernel: [cuda/fused, cuda/separate, hip/fused, hip/separate]
    when: {op: rmsnorm_residual}
    threads: [128, 256, 512, 1024]
    vector: [4, 8]
    first_threads: [128, 256]

  - kernel: cpu/flash
    tile_m: [128, 256, 512]
    tile_n: [64, 128, 256]
  - {kernel: cpu/backward, tile_m: [64, 192, 320], tile_n: [96, 192]}

  # Short tiles fill the GPU when there are few rows; tall ones read K and V less often.
  - {kernel: cuda/hopper, tile_m: 64, tile_n: 64, occupancy: [1, 2]}
  - {kernel: cuda/hopper, tile_m: 128, tile_n: 128, stages: [3, 4]}
  - {kernel: cuda/hopper, tile_m: 128, tile_n: [64, 128]}
  # The cost model's choice.
  - {kernel: cuda/hopper}
  # In case the kernel's own choice of splits is off.
  - {kernel: cuda/hopper, splits: [1, 2, 4]}
  - kernel: cuda/hopper
    when: &narrow {head_dim: [8, 16, 24, 32, 40, 48, 56, 64]}
    tile_m: 64
    tile_n: 128
    occupancy: 2
  - {kernel: cuda/hopper, when: *narrow, tile_m: 192, tile_n: 128}
  - {kernel: cuda/hopper, when: *narrow, tile_m: 256, tile_n: 64, stages: 4}
  - kernel: cuda/hopper
    when: &middle {head_dim: [72, 80, 88, 96, 104, 112, 120, 128]}
    tile_m: 64
    tile_n: 128
    q_registers: 0
  - {kernel: cuda/hopper, when: *middle, tile_m: 128, tile_n: 160}
  - {kernel: cuda/hopper, when: *middle, tile_m: 192, tile_n: 64}
  - kernel: cuda/hopper
    when: &wide
      head_dim: [136, 144, 152, 160, 168, 176, 184, 192, 200, 208, 216, 224, 232, 240, 248, 256]
    tile_m: 128
    tile_n: [80, 96, 112]
  - {kernel: cuda/hopper, when: *wide, tile_m: 128, q_registers: 0}
  - {kernel: cuda/hopper, when: {dtype: fp8}, tile_m: [128, 192], tile_n: 96}
  - {kernel: cuda/hopper, when: {dtype: fp8}, tile_m: 128, tile_n: 192}
  - {kernel: cuda/hopper, when: {dtype: fp8}, tile_m: 256, tile_n: 64}
  # Under a short window, a tile of rows has only a few tiles of keys.
  - kernel: cuda/hopper
    when: &short {window: [64, 128, 256, 512]}
    tile_m: 64
    tile_n: 96
    occupancy: 2
  - {kernel: cuda/hopper, when: *short, tile_m: [128, 192], tile_n: [64, 80, 96]}
  - {kernel: cuda/hopper, when: *short, tile_m: 128, tile_n: 48, occupancy: 2}

  - {kernel: cuda/backward, section: [2, 4, 8], zigzag: 0}
  - {kernel: cuda/backward, when: {mask: [causal, causal_top_left]}, section: 4, zigzag: 1}
  - {kernel: cuda/backward, when: *middle, tile_m: [64, 80]}
  - {kernel: cuda/backward, splits: [1, 2]}

  - {kernel: cuda/serving, grain: [2, 4]}
  - {kernel: cuda/serving, tma: 0}
  - {kernel: cuda/serving, tile_m: 128, tile_n: 128}
  - {kernel: cuda/serving, when: {layout: [bhsd, bshd]}, tile_m: [64, 128, 192]}
  - kernel: cuda/serving
    when: &decoding {seqlen_q: [1, 2, 3, 4, 5, 6, 7, 8]}
    tile_m: 64
    tile_n: 64
    stages: [6, 8]
    grain: [2, 3]
  - {kernel: cuda/serving, when: *decoding, tile_m: 64, tile_n: 128, stages: 4, grain: [2, 3]}
  - {kernel: cuda/serving, when: {kv_dtype: fp8}, tile_m: 128, tile_n: 128, grain: [1, 3]}
  - {kernel: cuda/serving, when: {deterministic: true}, stages: 4}
  - {kernel: cuda/serving, when: {head_dim: [512, 576]}, tile_n: [32, 64], grain: [1, 2, 4]}

  - {kernel: cuda/mma, tile_m: 64, tile_n: [64, 128]}
  - {kernel: cuda/mma, tile_m: 128, tile_n: 64}
  - {kernel: cuda/mma, when: *narrow, tile_m: 128, tile_n: [96, 128]}
  - {kernel: cuda/mma, when: *wide, tile_m: 64, tile_n: 32}

  - {kernel: [cuda/mma, cuda/decode]}
  - {kernel: cuda/decode, splits: [1, 2, 4, 8, 16], occupancy: [1, 2]}
  - {kernel: cuda/decode, tile_n: [64, 128], cluster: 0}
  - {kernel: cuda/decode, when: {kv_dtype: fp8}, tile_n: 256}

  - {kernel: [hip/wmma, hip/mfma]}
  - {kernel: hip/wmma, pipelined: 0, tile_n: [16, 32], fuse_k: [0, 1]}
  - {kernel: hip/wmma, pipelined: 1, tile_m: [64, 128], tile_n: [32, 64]}
  - {kernel: hip/wmma, when: {head_dim: 64}, pipelined: 0, tile_m: 32, tile_n: 16}
  - {kernel: hip/wmma, when: {head_dim: 64}, tile_m: 128, tile_n: 128}
  - {kernel: hip/mfma, tile_m: [64, 128, 256], tile_n: [32, 64]}
  - {kernel: hip/mfma, when: {head_dim: 64}, tile_m: 256, tile_n: [64, 128]}
  - {kernel: hip/mfma, when: {head_dim: 64}, tile_m: 128, tile_n: 64, occupancy: 3}
