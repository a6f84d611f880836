# What fmha-tune searches unless told otherwise.
spaces:
  - kernel: cpu/flash
    tile_m: [64, 128, 256]
    tile_n: [64, 128, 256]
  - kernel: cuda/hopper
    when: {head_dim: [64, 128]}
    tile_m: [64, 128]
    tile_n: [64, 128]
