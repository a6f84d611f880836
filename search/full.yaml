# A wider search than the default one, which it includes.
spaces:
  - kernel: [cpu/fused, cpu/separate]
    block: [1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072, 262144, 1048576]
  - kernel: [cuda/fused, cuda/separate, hip/fused, hip/separate]
    threads: [64, 128, 256, 512, 1024]
    vector: [2, 4, 8]
    rows_per_block: [1, 2, 4]

  - kernel: cpu/flash
    tile_m: [32, 64, 128, 256, 512, 1024]
    tile_n: [32, 64, 128, 256, 512]
    occupancy: [1, 4]
  - {kernel: cpu/backward, tile_m: [64, 128, 192, 320, 448], tile_n: [48, 96, 192, 384]}

  - kernel: cuda/hopper
    tile_m: [64, 128, 192, 256]
    tile_n: [32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 256]
    occupancy: [1, 2]
    q_registers: [0, 1]
  - kernel: cuda/hopper
    tile_m: [64, 128, 192, 256]
    tile_n: [64, 128]
    occupancy: [1, 2]
    stages: [3, 4]
  - kernel: cuda/hopper
    splits: [1, 2, 3, 4, 6, 8, 16]
  - {kernel: cuda/backward, section: [1, 2, 3, 4, 6, 8, 12], zigzag: [0, 1]}
  - {kernel: cuda/backward, tile_m: [48, 64, 80, 96, 128], stages: [2, 3]}
  - {kernel: cuda/backward, splits: [1, 2, 3, 4, 7, 8, 16]}
  - {kernel: cuda/serving, grain: [1, 2, 3, 4, 8], tma: [0, 1]}
  - kernel: cuda/serving
    tile_m: [64, 128, 192]
    tile_n: [64, 96, 128]
    stages: [4, 5, 6, 8]
    grain: [2, 3]
  - {kernel: cuda/serving, when: {head_dim: [512, 576]}, tile_n: [32, 64], grain: [1, 2, 3, 4, 8]}
  - {kernel: cuda/serving, when: {kv_dtype: fp8}, tile_m: 128, tile_n: 128, grain: [1, 3]}
  - kernel: [cuda/mma, cuda/decode]
  - kernel: cuda/mma
    tile_m: [64, 128]
    tile_n: [64, 96, 128]
  - kernel: cuda/mma
    tile_m: [64, 128]
    tile_n: [32, 64, 96, 128]
    occupancy: [2, 3]
  - kernel: cuda/mma
    tile_m: [64, 128]
    tile_n: [64, 128]
    stages: [2, 3]
  - kernel: cuda/mma
    tile_m: [64, 128]
    tile_n: 64
    q_registers: 0
  - kernel: cuda/mma
    tile_m: [192, 256]
    tile_n: 64
  - kernel: cuda/decode
    tile_n: [64, 128]
    splits: [1, 2, 4, 8]
    occupancy: [1, 2]
    cluster: [0, 1]
  - kernel: cuda/decode
    splits: [3, 6, 12, 16, 32, 64]
    occupancy: [1, 2]
  - kernel: cuda/decode
    tile_n: [64, 128, 256]
    stages: [3, 4]
  - kernel: cuda/decode
    tile_m: [16, 32, 64]
  - {kernel: cuda/decode, when: {kv_dtype: fp8}, tile_n: 256}

  - kernel: [hip/wmma, hip/mfma]
  - kernel: hip/wmma
    pipelined: 0
    tile_m: [16, 32]
    tile_n: [16, 32, 48, 64]
    fuse_k: [0, 1]
  - kernel: hip/wmma
    pipelined: 1
    tile_m: [32, 64, 128, 256]
    tile_n: [16, 32, 48, 64, 96, 128]
  - kernel: hip/wmma
    tile_m: [16, 64, 128]
    tile_n: [32, 64]
    occupancy: [2, 4, 6]
  - kernel: hip/mfma
    tile_m: [64, 128, 256]
    tile_n: [32, 64, 96, 128]
    occupancy: [1, 2, 3, 4]
