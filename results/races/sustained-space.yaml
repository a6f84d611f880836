# The peers' settings that won some shape of the survey under burst load.
spaces:
  - {kernel: cudnn, packed: 0, bshd: [0, 1], engine: [0, 3]}
  - {kernel: cudnn, packed: 0, bshd: 0, engine: 5}
  - {kernel: fa3, splits: 1, packed: 0, bshd: [0, 1]}
