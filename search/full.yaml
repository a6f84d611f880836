# A wider search than the default one, which it includes.
spaces:
  - kernel: cpu/flash
    tile_m: [32, 64, 128, 256, 512, 1024]
    tile_n: [32, 64, 128, 256, 512]
    occupancy: [1, 4]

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
