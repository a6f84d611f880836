// Attention for a few query tokens against many keys, which is bound by memory. The query heads of
// a KV head share one tile, so K and V are read once. The keys are split among blocks, and again
// among a block's warps, until the whole GPU is reading.

#include "common/kv_pipeline.cuh"
#include "decode/exchange.cuh"

namespace decode {

using Pipeline = KvPipeline<TILE_N, STAGES, threads>;
using Attention = WarpAttention<1, plan().slice_keys(), true>;

/// A block's share of the work.
struct Job {
  int tile;  ///< Counted through all heads and the whole batch.
  int split;
  int first_row;
  int rows;
  KeyRun keys;
};

FMHA_DEVICE Job job_of(const Params& params, int block) {
  const int split = take_digit(block, params.splits);
  const int tile = block;
  const int first_row = take_digit(block, params.tiles_per_head) * tile_m;
  const int head = take_digit(block, params.kv_heads);
  const int rows = lesser(params.rows - first_row, tile_m);
  const int last_token = params.operands.group.quotient(first_row + rows - 1);
  const int first_key = split * params.keys_per_split;
  const int keys = params.operands.keys_seen<causal>(last_token) - first_key;
  return {
      tile, split, first_row, rows, {block, head, first_key, lesser(keys, params.keys_per_split)}};
}

/// Where a row of the job's tile lies in Q or O.
FMHA_DEVICE char* packed_row(const Strided& tensor, const Divisor& group, const Job& job, int row) {
  int token = job.first_row + row;
  const int head = job.keys.head * group.value + take_digit(token, group);
  return tensor.row(job.keys.batch, head, token);
}

FMHA_DEVICE void fetch_queries(const Operands& operands, const Job& job) {
  const auto copy = [&](int row, int byte, u32 to) {
    ptx::copy_async(to, packed_row(operands.q, operands.group, job, row) + byte, row < job.rows);
  };
  for_each_chunk<tile_m, threads>(ptx::shared_base(), ptx::thread_index(), copy);
  ptx::commit_copies();
}

FMHA_DEVICE void store_output(const Operands& operands, const Job& job, Piece piece,
                              const Partial& result) {
  const float scale = result.total == 0.0F ? 0.0F : ptx::reciprocal(result.total);
  const u32 packed[2] = {ptx::pack(result.features[0] * scale, result.features[1] * scale),
                         ptx::pack(result.features[2] * scale, result.features[3] * scale)};
  ptx::store_global(packed_row(operands.o, operands.group, job, piece.row) + 8 * piece.index,
                    packed);
}

/// Leaves each warp's result in shared memory, and the block's ticket after them.
FMHA_DEVICE void attend(const Params& params, const Job& job) {
  const Operands& operands = params.operands;
  fetch_queries(operands, job);
  Pipeline pipeline(operands, job.keys, ptx::shared_base() + plan().stages_offset());
  const bool takes_ticket = params.splits.value > 1 && ptx::thread_index() == 0;
  const u32 ticket =
      takes_ticket ? ptx::take_ticket(params.tickets + job.tile, params.splits.value - 1) : 0;

  const u32 warp = ptx::warp_uniform(ptx::thread_index() / 32);
  const int lane = ptx::thread_index() & 31;
  const int first_row = warp % plan().strips() * RowStrip::rows;
  const int slice = warp / plan().strips();
  pipeline.wait_for_earlier_copies();
  Attention attention(ptx::shared_base() + first_row * row_bytes, operands.scale_log2, lane);
  attention.attend(pipeline, slice * plan().slice_keys(), [&](int row) {
    const int token = operands.group.quotient(job.first_row + first_row + row);
    return lesser(operands.keys_seen<causal>(token) - job.keys.first, job.keys.count);
  });

  ptx::sync_block();
  share_slice(attention.strip(0), slice, first_row, job.rows, lane);
  if (takes_ticket) ptx::store_shared(ptx::shared_base() + plan().ticket_offset(), ticket);
  ptx::sync_block();
}

FMHA_KERNEL(threads, plan().occupancy) attention(FMHA_PARAMS Params params) {
  const Job job = job_of(params, ptx::block_index());
  attend(params, job);
  const auto store = [&](Piece piece, const Partial& result) {
    store_output(params.operands, job, piece, result);
  };
  if (params.splits.value == 1) {
    for_each_piece(job.rows, [&](Piece piece) { store(piece, merge_slices(piece)); });
    return;
  }

  const Exchange exchange(params, job.tile, job.rows);
  for_each_piece(job.rows,
                 [&](Piece piece) { exchange.publish(job.split, piece, merge_slices(piece)); });
  const int ticket = ptx::load_shared(ptx::shared_base() + plan().ticket_offset());
  if (ticket != params.splits.value - 1) return;
  for_each_piece(job.rows, [&](Piece piece) { store(piece, exchange.collect(piece)); });
  ptx::sync_block();
  exchange.clear();
}

}  // namespace decode
