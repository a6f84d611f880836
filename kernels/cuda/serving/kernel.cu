// Attention for one step of a server on Hopper: sequences of any lengths, which prefill or decode.
// It is cuda/hopper's main loop behind a schedule that the device works out for itself.

#include "serving/consumer.cuh"
#include "serving/producer.cuh"

namespace serving {

FMHA_DEVICE void set_up(const Params& params, int warp) {
  if (warp == 0 && ptx::elect_one()) {
    kv_ring().initialize(4 * consumers);
    job_ring().initialize(loaders + 4 * consumers);
    FMHA_UNROLL
    for (int consumer = 0; consumer < consumers; ++consumer) q_ring(consumer, 0).initialize(4);
    ptx::fence_mbarrier_init();
  }
  if (uses_tma && warp == 1 && ptx::elect_one()) {
    ptx::prefetch_tensor_map(params.k);
    ptx::prefetch_tensor_map(params.v);
  }
  ptx::sync_block();
}

FMHA_KERNEL(plan().threads(), plan().occupancy) attention(FMHA_PARAMS Params params) {
  const int warp = ptx::warp_uniform(ptx::thread_index() / 32);
  const int lane = ptx::thread_index() % 32;
  set_up(params, warp);
  if (warp < 4) {
    if constexpr (plan().hands_over_registers()) {
      ptx::shrink_registers<plan().producer_registers()>();
    }
    warp == 0 ? schedule_jobs(params, lane) : Loader(params, warp - 1, lane).run();
  } else {
    if constexpr (plan().hands_over_registers()) {
      ptx::grow_registers<plan().consumer_registers()>();
    }
    Consumer(params, (warp - 4) & 15, lane).run();
  }
}

}  // namespace serving
