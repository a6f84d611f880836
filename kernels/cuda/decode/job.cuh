// A block's share of the work, and its rows of Q and O.
#pragma once

#include "common/kv_pipeline.cuh"
#include "decode/partial.cuh"

namespace decode {

struct Job {
  int tile;  ///< Counted through all heads and the whole batch.
  int split;
  int first_row;
  int rows;
  KeyRun keys;
};

FMHA_DEVICE Job job_of(const Params& params, int block) {
  const int split = merge_width == 1 ? 0 : take_digit(block, params.splits);
  const int tile = block;
  const int first_row = take_digit(block, params.tiles_per_head) * tile_m;
  const int head = take_digit(block, params.kv_heads);
  const int rows = lesser(params.rows - first_row, tile_m);
  const int last_token = params.operands.group.quotient(first_row + rows - 1);
  const int first_key = split * params.keys_per_split;
  const int keys_left = params.operands.keys_seen<causal>(last_token) - first_key;
  const KeyRun keys{block, head, first_key, lesser(keys_left, params.keys_per_split)};
  return {tile, split, first_row, rows, keys};
}

/// Where a row of the job's tile lies in Q or O.
FMHA_DEVICE char* packed_row(const Strided& tensor, const Divisor& group, const Job& job, int row) {
  int token = job.first_row + row;
  const int head = job.keys.head * group.value + take_digit(token, group);
  return tensor.row(job.keys.batch, head, token);
}

FMHA_DEVICE void fetch_queries(const Operands& operands, const Job& job) {
  const u32 thread = ptx::thread_index();
  const u32 byte = thread % row_chunks * chunk_bytes;
  for_each_chunk<tile_m, Plan::threads>(ptx::shared_base(), thread, [&](int row, u32 to) {
    ptx::copy_async(to, packed_row(operands.q, operands.group, job, row) + byte, row < job.rows);
  });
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

}  // namespace decode
