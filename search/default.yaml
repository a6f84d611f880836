# What fmha-tune searches unless told otherwise.
spaces:
  - kernel: cpu/flash
    tile_m: [128, 256, 512]
    tile_n: [64, 128, 256]

  # Short tiles fill the GPU when there are few rows; tall ones read K and V less often.
  - {kernel: cuda/hopper, tile_m: 64, tile_n: 64, occupancy: [1, 2]}
  - {kernel: cuda/hopper, tile_m: 128, tile_n: 128, stages: [3, 4]}
  - {kernel: cuda/hopper, tile_m: 128, tile_n: [64, 128]}
  - {kernel: cuda/hopper, when: {head_dim: 64}, tile_m: 64, tile_n: 128, occupancy: 2}
  - {kernel: cuda/hopper, when: {head_dim: 64}, tile_m: 192, tile_n: 128}
  - {kernel: cuda/hopper, when: {head_dim: 64}, tile_m: 256, tile_n: 64, stages: 4}
  - {kernel: cuda/hopper, when: {head_dim: 128}, tile_m: 64, tile_n: 128, q_registers: 0}
  - {kernel: cuda/hopper, when: {head_dim: 128}, tile_m: 128, tile_n: 160}
  - {kernel: cuda/hopper, when: {head_dim: 128}, tile_m: 192, tile_n: 64}

  - {kernel: cuda/mma, tile_m: 64, tile_n: [64, 128]}
  - {kernel: cuda/mma, tile_m: 128, tile_n: 64}
  - {kernel: cuda/mma, when: {head_dim: 64}, tile_m: 128, tile_n: [96, 128]}

  - {kernel: [cuda/mma, cuda/decode]}
  - {kernel: cuda/decode, splits: [1, 2, 4, 8, 16], occupancy: [1, 2]}
  - {kernel: cuda/decode, tile_n: [64, 128], cluster: 0}
