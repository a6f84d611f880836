// A plain attention kernel that knows nothing of the tuner: a warp a query, K and V through shared
// memory.
#include "row.cuh"

template <typename T, int HeadDim, int TileN>
__global__ void attention(const T* q, const T* k, const T* v, T* o, int seqlen_q, int seqlen_k,
                          int group, int diagonal, float scale) {
  extern __shared__ char shared[];
  T* const keys = reinterpret_cast<T*>(shared);
  T* const values = keys + TileN * HeadDim;
  const int query = blockIdx.x * blockDim.y + threadIdx.y;
  const size_t row_start = (size_t{blockIdx.y} * seqlen_q + min(query, seqlen_q - 1)) * HeadDim;
  const size_t kv_start = size_t{blockIdx.y / group} * seqlen_k * HeadDim;

  Row<T, HeadDim> row(q + row_start, scale);
  for (int first = 0; first < seqlen_k; first += TileN) {
    const int count = min(TileN, seqlen_k - first);
    __syncthreads();
    for (int i = 32 * threadIdx.y + threadIdx.x; i < count * HeadDim; i += 32 * blockDim.y) {
      keys[i] = k[kv_start + first * HeadDim + i];
      values[i] = v[kv_start + first * HeadDim + i];
    }
    __syncthreads();
    for (int n = 0; n < count && first + n <= query + diagonal; ++n) {
      row.attend(keys + n * HeadDim, values + n * HeadDim);
    }
  }
  if (query < seqlen_q) row.store(o + row_start);
}
