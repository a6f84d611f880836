// What the consumers do before their first job and after their last. `warp` counts their warps.
#pragma once

#include "serving/job.cuh"

namespace serving {

/// Brings them all into the cache at once. The scheduler would wait for each 32 in turn.
FMHA_DEVICE void fetch_lengths(const Params& params, int warp, int lane) {
  FMHA_KEEP_LOOP
  for (int batch = 32 * warp + lane; batch < params.batch; batch += 32 * plan().consumer_warps()) {
    const Sequence sequence(params.operands.rules, batch, 0);
    u32 lengths = sequence.queries() ^ sequence.keys();
    if (lengths == ~0U)
      ptx::store_shared(ptx::shared_base(), lengths);  // Never, but it keeps the loads.
  }
}

/// Brings the page table into the cache while the first jobs are worked out. Each thread of the
/// grid asks for one sector, which is enough for all but the largest tables.
FMHA_DEVICE void fetch_page_table(const Params& params, int warp, int lane) {
  const Rules& rules = params.operands.rules;
  const int sectors = (rules.page_size.quotient(rules.seqlen_k - 1) + 8) / 8;
  const int own = (32 * warp + lane) * params.blocks + ptx::block_index();
  if (own / sectors >= params.batch) return;
  ptx::prefetch(rules.page_table + own / sectors * rules.page_table_stride + own % sectors * 8);
}

/// No job covers the padding of a padded batch, whose output is zeros.
FMHA_DEVICE void clear_padding(const Params& params, int warp, int lane) {
  if constexpr (!ragged_q || packs_sequences) return;
  constexpr int warps = plan().consumer_warps();
  constexpr int chunks = head_dim_v / 8;
  const Rules& rules = params.operands.rules;
  const u32 zeros[4] = {};
  FMHA_KEEP_LOOP
  for (int token = ptx::block_index() * warps + warp; token < params.batch * rules.seqlen_q;
       token += ptx::block_count() * warps) {
    const Sequence sequence(rules, token / rules.seqlen_q, 0);
    const int position = token % rules.seqlen_q;
    if (!sequence.is_padding(position)) continue;
    FMHA_KEEP_LOOP
    for (int i = lane; i < rules.heads * chunks; i += 32) {
      sequence.finish_row(i / chunks, position, no_offset, 0.0F, i % chunks == 0);
      ptx::store_global(
          params.operands.o.row(sequence.query_batch(), i / chunks, position) + i % chunks * 16,
          zeros);
    }
  }
}

}  // namespace serving
