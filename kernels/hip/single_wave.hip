// Attention by blocks of one wave, which never wait for another. Other resident waves hide the
// loads. V goes through LDS to be transposed; K does so too, unless QK loads it itself.

#include "common/wave_attention.cuh"

namespace amd {

/// Copies a tile with eight loads in flight a lane, which is what the registers leave room for.
template <typename Piece>
FMHA_INLINE void stage(const GlobalTile& tile) {
  constexpr int pieces = 8 * sizeof(Chunk) / sizeof(Piece);
  FMHA_UNROLL
  for (int first = 0; first < Piece::count; first += pieces * plan.threads()) {
    Transfer<Piece, pieces>(tile, first).store();
  }
}

FMHA_KERNEL(plan.threads(), OCCUPANCY) attention(const Params params) {
  const Job job(params);
  WaveAttention wave(job);
  const Keys keys = job.seen_by_any(job.first_row(), TILE_M);

  // In a block of one wave sync_block() is no barrier; it only orders the accesses to LDS.
  for (int key = keys.begin; key < keys.end; key += TILE_N) {
    if constexpr (plan.fuse_k) {
      wave.weigh(GlobalKeys{job.keys(key)}, key);
    } else {
      stage<KeyPiece>(job.keys(key));
      sync_block();
      wave.weigh(LdsKeys{}, key);
    }
    stage<ValuePiece>(job.values(key));
    sync_block();
    wave.accumulate();
  }
  wave.store();
}

}  // namespace amd
