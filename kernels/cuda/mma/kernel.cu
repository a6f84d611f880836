// Attention for sm_80 and later. All warps of a block copy K and V with cp.async, and each
// multiplies them by its own query rows with mma.sync.

#include "common/kv_pipeline.cuh"
#include "common/warp_attention.cuh"
#include "mma/plan.cuh"
#include "ptx/memory.cuh"

namespace mma {

FMHA_DEVICE constexpr Plan plan() { return {HEAD_DIM, TILE_M, TILE_N, OCCUPANCY, STAGES, WARPS}; }

constexpr bool causal = CAUSAL;
constexpr bool q_in_registers = Q_REGISTERS;
constexpr int warp_rows = plan().warp_rows();
constexpr int strips = warp_rows / RowStrip::rows;
static_assert(strips * RowStrip::rows * WARPS == TILE_M, "a warp takes whole strips of 16 rows");

using Pipeline = KvPipeline<TILE_N, STAGES, plan().threads()>;
using Attention = WarpAttention<strips, TILE_N, q_in_registers>;

/// A warp's query rows, and where it keeps them in shared memory.
struct Rows {
  int batch;
  int head;
  int first;
  u32 staging;
};

FMHA_DEVICE void fetch_queries(const Operands& operands, Rows rows, int lane) {
  const char* first = operands.q.row(rows.batch, rows.head, rows.first);
  for_each_chunk<warp_rows, 32>(rows.staging, lane, [&](int row, int byte, u32 to) {
    ptx::copy_async(to, first + row * operands.q.position_stride + byte,
                    rows.first + row < operands.seqlen_q);
  });
  ptx::commit_copies();
}

/// A lane holds pairs of features from all over a row, so shared memory regroups them into chunks.
FMHA_DEVICE void stage_output(const Attention& attention, u32 staging, int lane) {
  const TileCursor cursor(staging + lane % 4 * 4, lane / 4, 0);
  FMHA_UNROLL
  for (int strip = 0; strip < strips; ++strip) {
    const auto& [softmax, output] = attention.strip(strip);
    const RowPair factor = softmax.normalizers();
    FMHA_UNROLL
    for (int i = 0; i < HEAD_DIM / 2; i += 2) {
      const float scale = factor.of[row_of(i)];
      ptx::store_shared(cursor.ahead(RowStrip::rows * strip + 8 * row_of(i), i / 4),
                        ptx::pack(output[i] * scale, output[i + 1] * scale));
    }
  }
}

FMHA_DEVICE void store_output(const Operands& operands, Rows rows, int lane) {
  char* first = operands.o.row(rows.batch, rows.head, rows.first);
  for_each_chunk<warp_rows, 32>(rows.staging, lane, [&](int row, int byte, u32 from) {
    u32 chunk[4];
    ptx::load_shared(chunk, from);
    if (rows.first + row < operands.seqlen_q) {
      ptx::store_global(first + row * operands.o.position_stride + byte, chunk);
    }
  });
}

FMHA_KERNEL(plan().threads(), plan().occupancy) attention(FMHA_PARAMS Params params) {
  const Operands& operands = params.operands;
  int section = ptx::block_index();
  const int head_in_section = take_digit(section, params.heads_per_section);
  const int tile = params.tiles_per_head.value - 1 - take_digit(section, params.tiles_per_head);
  int batch = section * params.heads_per_section.value + head_in_section;
  if (batch >= params.heads) return;
  const int head = take_digit(batch, params.heads_per_batch);

  const int warp = ptx::warp_uniform(ptx::thread_index() / 32);
  const int lane = ptx::thread_index() & 31;
  const Rows rows{batch, head, tile * TILE_M + warp * warp_rows,
                  ptx::shared_base() + warp * warp_rows * row_bytes};
  fetch_queries(operands, rows, lane);
  const int keys = operands.keys_seen<causal>((tile + 1) * TILE_M - 1);
  Pipeline pipeline(operands, {batch, operands.group.quotient(head), 0, keys},
                    ptx::shared_base() + plan().stages_offset());
  pipeline.wait_for_earlier_copies();

  Attention attention(rows.staging, operands.scale_log2, lane);
  attention.attend(pipeline, 0,
                   [&](int row) { return operands.keys_seen<causal>(rows.first + row); });

  ptx::sync_warp();
  stage_output(attention, rows.staging, lane);
  ptx::sync_warp();
  store_output(operands, rows, lane);
}

}  // namespace mma
