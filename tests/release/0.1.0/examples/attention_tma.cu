// The same attention with Hopper's copy engine, macros for parameters, and a struct of arguments.
#include <cuda.h>

#include "row.cuh"

struct Problem {
  const __half* q;
  __half* o;
  int seqlen_q;
  int seqlen_k;
  int group;
  float scale;
};

__device__ unsigned address_of(const void* shared) { return __cvta_generic_to_shared(shared); }

__device__ void load_box(void* to, const CUtensorMap& map, int position, int head, void* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {0, %2, %3, %4}], [%5];" ::"r"(address_of(to)),
      "l"(&map), "r"(position), "r"(head), "r"(blockIdx.z), "r"(address_of(barrier))
      : "memory");
}

extern "C" __global__ void attention(const __grid_constant__ CUtensorMap k,
                                     const __grid_constant__ CUtensorMap v, Problem p) {
  __shared__ alignas(128) __half tiles[2][TILE_N][HEAD_DIM];
  __shared__ unsigned long long barrier;
  const bool leads = threadIdx.x == 0 && threadIdx.y == 0;
  if (leads) {
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(address_of(&barrier)));
  }
  const int query = blockIdx.x * WARPS + threadIdx.y;
  const size_t head = blockIdx.z * gridDim.y + blockIdx.y;
  const size_t row_start = (head * p.seqlen_q + min(query, p.seqlen_q - 1)) * HEAD_DIM;

  Row<__half, HEAD_DIM> row(p.q + row_start, p.scale);
  for (int first = 0; first < p.seqlen_k; first += TILE_N) {
    __syncthreads();
    if (leads) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(&barrier)),
                   "n"(sizeof(tiles)));
      load_box(tiles[0], k, first, blockIdx.y / p.group, &barrier);
      load_box(tiles[1], v, first, blockIdx.y / p.group, &barrier);
    }
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "@!done bra again; }" ::"r"(address_of(&barrier)),
        "r"(first / TILE_N % 2)
        : "memory");
    for (int n = 0; n < min(TILE_N, p.seqlen_k - first); ++n) row.attend(tiles[0][n], tiles[1][n]);
  }
  if (query < p.seqlen_q) row.store(p.o + row_start);
}
