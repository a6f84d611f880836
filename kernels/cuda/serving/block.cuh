// The roles of a block's warps.
#pragma once

#include "serving/producer.cuh"

namespace serving {

FMHA_DEVICE void set_up(const Params& params, int warp) {
  if (warp == 0 && ptx::elect_one()) {
    kv_ring().initialize(plan().consumer_warps());
    job_ring().initialize(loaders + (fp8_kv ? plan().relay_warps() : 0) + plan().consumer_warps());
    FMHA_UNROLL
    for (int consumer = 0; consumer < consumers; ++consumer) q_ring(consumer, 0).initialize(4);
    ptx::fence_mbarrier_init();
  }
  if (uses_tma && warp == 1 && ptx::elect_one()) {
    ptx::prefetch_tensor_map(params.k);
    if (!shares_tiles) ptx::prefetch_tensor_map(params.v);
  }
  ptx::sync_block();
}

template <typename Consumer>
FMHA_DEVICE void run_block(const Params& params) {
  constexpr int producer_warps = 4 * plan().producer_groups();
  const int warp = ptx::warp_uniform(ptx::thread_index() / 32);
  const int lane = ptx::thread_index() % 32;
  set_up(params, warp);
  if (warp < producer_warps) {
    if constexpr (plan().hands_over_registers()) {
      ptx::shrink_registers<plan().producer_registers()>();
    }
    if (fp8_kv && warp >= 4) return relay_jobs(params, warp - 4, lane);
    if (loaders < 3 && warp > loaders) return;
    warp == 0 ? schedule_jobs(params, lane) : Loader(params, warp - 1, lane).run();
  } else {
    if constexpr (plan().hands_over_registers()) {
      ptx::grow_registers<plan().consumer_registers()>();
    }
    Consumer(params, (warp - producer_warps) & 15, lane).run();
  }
}

}  // namespace serving
