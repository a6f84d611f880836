// The producer: one thread that keeps the copy engine ahead of the consumers.
#pragma once

#include "hopper/relay.cuh"
#include "hopper/schedule.cuh"

namespace hopper {

FMHA_DEVICE void load_q(const Params& params, const Tile& tile, int consumer, int round) {
  const Slot slot =
      q_ring(consumer, round).acquire(plan().q_bytes() / warpgroup_rows * consumer_rows);
  const Corner at{0, tile.head, tile.position_after<warpgroup_rows>(consumer),
                  tile.sequence.query_batch()};
  load_tile<warpgroup_rows, q_words>(slot.data, params.q, at, slot.full());
}

template <int Features>
FMHA_DEVICE void load_kv(KvRing& ring, const TensorMap& map, const Tile& tile, int kv_head,
                         int key_tile) {
  constexpr int panels = panels_for(Features);
  const Slot slot = ring.acquire(panels * tile_n * panel_row_bytes);
  FMHA_KEEP_LOOP
  for (int row = 0; row < tile_n; row += box_keys) {
    Corner at{0, tile.key_at(key_tile) + row, kv_head, tile.sequence.key_batch()};
    if constexpr (paged) {
      // Beyond the sequence the table says nothing. Page -1 lies outside the tensor, and is zeros.
      at.batch = at.row < tile.sequence.keys() ? tile.sequence.take_page(at.row) : -1;
    }
    load_tile<tile_n, Features>(slot.data + row * panel_row_bytes, map, at, slot.full());
  }
}

FMHA_DEVICE void produce(const Params& params) {
  KvRing ring = kv_ring();
  for (int round = 0; job_in_round(params, round).index < params.jobs; ++round) {
    const Tile tile = tile_of(params, job_in_round(params, round));
    const int kv_head = params.rules.group.quotient(tile.head);
    load_q(params, tile, 0, round);
    load_kv<k_words>(ring, params.k, tile, kv_head, 0);
    FMHA_UNROLL
    for (int consumer = 1; consumer < consumers; ++consumer) load_q(params, tile, consumer, round);
    FMHA_KEEP_LOOP
    for (int next = 1; next <= tile.key_tiles; ++next) {
      if (next < tile.key_tiles) load_kv<k_words>(ring, params.k, tile, kv_head, next);
      load_kv<v_words>(ring, params.v, tile, kv_head, next - 1);
    }
  }
}

/// For the producer warpgroup's other warps.
FMHA_DEVICE void relay_tiles(const Params& params, int warp, int lane) {
  Relay relay(warp, lane);
  for (int round = 0; job_in_round(params, round).index < params.jobs; ++round) {
    const Tile tile = tile_of(params, job_in_round(params, round));
    relay.convert_job(tile.key_tiles, tile.sequence.keys_in_use().counted_from(tile.first_key));
  }
}

}  // namespace hopper
