// The producer: one thread that keeps the copy engine ahead of the consumers.
#pragma once

#include "hopper/ring.cuh"
#include "hopper/schedule.cuh"

namespace hopper {

FMHA_DEVICE void load_q(const Params& params, const Tile& tile, int consumer, int round) {
  const Slot slot = q_ring(consumer, round).acquire();
  FMHA_UNROLL
  for (int panel = 0; panel < panels; ++panel) {
    const Corner at{panel * panel_features, tile.row + consumer * warpgroup_rows, tile.head,
                    tile.batch};
    ptx::tma_load(slot.data + panel * warpgroup_rows * panel_row_bytes, params.q, at, slot.full());
  }
}

FMHA_DEVICE void load_kv(KvRing& ring, const TensorMap& map, int batch, int kv_head, int key_tile) {
  const Slot slot = ring.acquire();
  FMHA_UNROLL
  for (int panel = 0; panel < panels; ++panel) {
    const Corner at{panel * panel_features, key_tile * tile_n, kv_head, batch};
    ptx::tma_load(slot.data + panel * tile_n * panel_row_bytes, map, at, slot.full());
  }
}

FMHA_DEVICE void produce(const Params& params) {
  KvRing ring = kv_ring();
  for (int round = 0; job_in_round(round) < params.jobs; ++round) {
    const Tile tile = tile_of(params, job_in_round(round));
    const int kv_head = params.group.quotient(tile.head);
    load_q(params, tile, 0, round);
    load_kv(ring, params.k, tile.batch, kv_head, 0);
    FMHA_UNROLL
    for (int consumer = 1; consumer < consumers; ++consumer) load_q(params, tile, consumer, round);
    FMHA_KEEP_LOOP
    for (int next = 1; next <= tile.key_tiles; ++next) {
      if (next < tile.key_tiles) load_kv(ring, params.k, tile.batch, kv_head, next);
      load_kv(ring, params.v, tile.batch, kv_head, next - 1);
    }
  }
}

}  // namespace hopper
