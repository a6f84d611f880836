// cuda/serving for heads wider than 256, such as those of absorbed MLA. The schedule and the
// producer are the same. A call runs `attention`, and then `merge` for the tiles that were split.

#include "serving/block.cuh"
#include "wide/consumer.cuh"
#include "wide/split_rows.cuh"

namespace serving {

FMHA_KERNEL(plan().threads(), plan().occupancy) attention(FMHA_PARAMS Params params) {
  if (ptx::thread_index() < 4) Mailbox(ptx::thread_index(), 0).initialize();
  run_block<WideConsumer>(params);
}

FMHA_KERNEL(merge_threads, merge_occupancy) merge(FMHA_PARAMS Params params) {
  SplitRows(params).merge();
}

}  // namespace serving
