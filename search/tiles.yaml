# The plain grid of tile sizes and occupancies, for every kernel family.
tile_m: [64, 128, 256]
tile_n: [64, 128, 256]
occupancy: [1, 2, 4]
