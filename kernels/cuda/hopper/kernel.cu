// Attention for Hopper. The first warpgroup of a block loads tiles by TMA, and the others multiply
// them with wgmma, 64 query rows each. If jobs are split in three or more, a call then runs
// `merge`.

#include "hopper/consumer.cuh"
#include "hopper/merge_kernel.cuh"
#include "hopper/producer.cuh"

namespace hopper {

FMHA_DEVICE void set_up(const Params& params, int warp) {
  if (warp == 0 && ptx::elect_one()) {
    kv_ring().initialize(4 * consumers);
    FMHA_UNROLL
    for (int consumer = 0; consumer < consumers; ++consumer) q_ring(consumer, 0).initialize(4);
    ptx::fence_mbarrier_init();
  }
  if (warp == 1 && ptx::elect_one()) {
    ptx::prefetch_tensor_map(params.q);
    ptx::prefetch_tensor_map(params.k);
    ptx::prefetch_tensor_map(params.v);
    if constexpr (stores_by_tma) ptx::prefetch_tensor_map(params.o);
  }
  // No copy fills these rows of Q, and a NaN in one would send its warp down the slow path.
  if (consumer_rows < warpgroup_rows && warp >= 4) {
    clear_rows<warpgroup_rows, q_words>(ptx::shared_base() + (warp / 4 - 1) * plan().q_bytes(),
                                        consumer_rows, warpgroup_rows,
                                        ptx::thread_index() % warpgroup_threads);
    ptx::fence_async_proxy();
  }
  ptx::sync_block();
}

FMHA_KERNEL(plan().threads(), plan().occupancy) attention(FMHA_PARAMS Params params) {
  const int warp = ptx::warp_uniform(ptx::thread_index() / 32);
  set_up(params, warp);
  if (warp < 4) {
    if constexpr (plan().hands_over_registers()) {
      ptx::shrink_registers<plan().producer_registers()>();
    }
    if (fp8_kv && warp > 0) return relay_tiles(params, warp - 1, ptx::thread_index() % 32);
    if (warp == 0 && ptx::elect_one()) produce(params);
  } else {
    if constexpr (plan().hands_over_registers()) {
      ptx::grow_registers<plan().consumer_registers()>();
    }
    Consumer(params, (warp - 4) & 15, ptx::thread_index() % 32).run();
  }
}

FMHA_KERNEL(merge_block_threads, 4) merge(FMHA_PARAMS Params params) {
  if constexpr (splits_keys) {
    const int thread = ptx::thread_index();
    merge_parts(params, ptx::block_index() * (merge_block_threads / 32) + thread / 32, thread % 32);
  }
}

}  // namespace hopper
