// Attention by several waves that share K and V through LDS. V's loads are in flight during QK and
// the softmax, and those of the next K during PV.

#include "common/wave_attention.cuh"

namespace amd {

FMHA_KERNEL(plan.threads(), OCCUPANCY) attention(const Params params) {
  const Job job(params);
  WaveAttention wave(job);
  const Keys keys = job.seen_by_any(job.first_row(), TILE_M);
  if (keys.begin < keys.end) Transfer<KeyPiece>(job.keys(keys.begin)).store();

  for (int key = keys.begin; key < keys.end; key += TILE_N) {
    sync_block();  // K is there, and the last V has been read.
    Transfer<ValuePiece> values(job.values(key));
    if (wave.sees(key)) wave.weigh(LdsKeys{}, key);
    values.store();

    sync_block();  // V is there, and K has been read.
    // The last round loads its own K again, which costs less than a branch around the loads.
    Transfer<KeyPiece> next_keys(job.keys(key + TILE_N < keys.end ? key + TILE_N : key));
    if (wave.sees(key)) wave.accumulate();
    next_keys.store();
  }
  wave.store();
}

}  // namespace amd
