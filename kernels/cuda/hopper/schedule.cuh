// Which tiles a block works on. The grid is persistent, and the order is fixed, so that the
// producer and the consumers each work it out for themselves.
#pragma once

#include "common/sequence.cuh"
#include "hopper/config.cuh"
#include "ptx/warp.cuh"

namespace hopper {

/// What a block does in a round: job `index`, unless that is `params.jobs` or more.
struct Job {
  int index;
  bool is_split = false;
  int part = 0;
};

/// Masked jobs are sorted by length, so dealing them out back and forth evens out the blocks'
/// loads.
FMHA_DEVICE Job job_in_round(const Params& params, int round) {
  const int blocks = ptx::block_count();
  const int own = ptx::block_index();
  const int dealt = round * blocks + (causal && round % 2 != 0 ? blocks - 1 - own : own);
  const LastWave& wave = params.last_wave;
  if (!splits_keys || dealt < wave.first_job) return {dealt};
  int job = dealt - wave.first_job;
  const int part = take_digit(job, wave.splits);
  return {wave.first_job + job, true, part};
}

/// The queries from `position` on, of the heads from `head` on. Its tiles of keys are counted from
/// `first_key`.
struct Tile {
  FMHA_DEVICE Tile(const Rules& rules, int batch, int head, int position)
      : sequence(rules, batch, position),
        head(head),
        position(position),
        first_key(sequence.keys_seen(position).first / key_step * key_step),
        key_tiles(key_tiles_before(position + tile_positions)) {}

  /// The tiles of keys up to the last that the positions before `end` need. Rows that see no key
  /// still take one, all masked, which gives them their zeros with no path of their own.
  FMHA_DEVICE int key_tiles_before(int end) const {
    const int keys = sequence.keys_seen(lesser(end, sequence.queries()) - 1).end - first_key;
    return static_cast<int>((static_cast<u32>(greater(keys, 1)) + tile_n - 1) / tile_n);
  }

  /// Under a mask, a warpgroup's rows may need fewer tiles of keys than the block loads.
  FMHA_DEVICE KeyRange key_tiles_of(int consumer) const {
    const int top = position + consumer * warpgroup_positions;
    int end = causal ? key_tiles_before(top + warpgroup_positions) : key_tiles;
    if (splits_keys) end = lesser(end, key_tiles);
    const u32 keys_before = greater(sequence.keys_seen(top).first - first_key, 0);
    return {windowed ? lesser(keys_before / tile_n, end - 1) : 0, end};
  }

  FMHA_DEVICE int key_at(int key_tile) const { return first_key + key_tile * tile_n; }

  /// Keeps one part's tiles of keys. A part that has none takes one beyond the end, all masked.
  FMHA_DEVICE void narrow(int part, const Divisor& splits) {
    const int each = splits.quotient(key_tiles + splits.value - 1);
    const int first = lesser(part * each, key_tiles);
    first_key = key_at(first);
    key_tiles = greater(lesser(each, key_tiles - first), 1);
  }

  /// No box may reach from one page into the next.
  static constexpr u32 key_step = paged ? box_keys : 1;

  Sequence sequence;
  int head;
  int position;
  int first_key;
  int key_tiles;
};

FMHA_DEVICE Tile whole_tile_of(const Params& params, int job) {
  int head;
  int step;
  if constexpr (causal) {
    // Heads are taken a section at a time, few enough for their K and V to stay in L2. The last
    // section runs from its longest jobs to its shortest, and those before it alternate, so that
    // the length never jumps between one round and the next.
    const int section = params.jobs_per_section.quotient(job);
    const int within = job - section * params.jobs_per_section.value;
    const Divisor heads =
        section == params.last_section ? params.heads_in_last_section : params.heads_per_section;
    step = heads.quotient(within);
    head = section * params.heads_per_section.value + within - step * heads.value;
    if (((params.last_section - section) & 1) == 0) step = params.jobs_per_head.value - 1 - step;
  } else {
    head = params.jobs_per_head.quotient(job);
    step = job - head * params.jobs_per_head.value;
  }
  const int batch = params.heads_per_batch.quotient(head);
  head -= batch * params.heads_per_batch.value;
  return {params.rules, batch, head * packed_heads, step * tile_positions};
}

FMHA_DEVICE Tile tile_of(const Params& params, const Job& job) {
  Tile tile = whole_tile_of(params, job.index);
  if (job.is_split) tile.narrow(job.part, params.last_wave.splits);
  return tile;
}

}  // namespace hopper
