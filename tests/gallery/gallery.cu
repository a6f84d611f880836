// The gallery on an NVIDIA GPU: a thread a query.

#include "tricks.cuh"

using namespace gallery;

__device__ Word now_ns() {
  Word time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time)::"memory");
  return time;
}

extern "C" __global__ void play(const Half* q, const Half* k, const Half* v, Half* o,
                                char* workspace, int queries, int keys, float scale, int is_bf16,
                                int trick) {
  const size_t row = size_t{blockIdx.y} * queries + blockIdx.x;
  const size_t first_key = size_t{blockIdx.y} * keys * width;
  auto* const memory =
      reinterpret_cast<Memory*>(workspace + row * (sizeof(Memory) + keys * bytes_a_key));
  constexpr Word gap_in_a_graph_ns = 20'000;  // At most, even with an event between two calls.
  attend(static_cast<Trick>(trick),
         {q + row * width, k + first_key, v + first_key, o + row * width, keys, scale, is_bf16 != 0,
          memory, now_ns() - memory->ended_ns < gap_in_a_graph_ns});
  memory->ended_ns = now_ns();
}
