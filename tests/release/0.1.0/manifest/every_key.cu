// For heads=2,seqlen_q=32,seqlen_k=48,head_dim=64,dtype=bf16,mask=causal on sm_90.
#include <cstdint>

#include "types.cuh"

static_assert(UNROLL == 2 && FROM_OPTIONS == 3);
static_assert(ARITHMETIC == 21 && LOGIC == 5 && CHOICES == 1 && DIAGONAL == 16);
static_assert(STRIDES == 2 * 32 * 64 + 32 * 64 + 64 && DEVICE == 132 + 90 + 1);

template <int HeadDim, int Tile>
__global__ void every_key(const float*, void*, void*, int, std::int64_t, float scale, double,
                          const __grid_constant__ TensorMap map, Arguments arguments) {
  static_assert(HeadDim == 64 && (Tile == 16 || Tile == 32));
  *arguments.o = scale;
}
