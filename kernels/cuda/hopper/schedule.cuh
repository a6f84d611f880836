// Which tiles a block works on. The grid is persistent, and the order is fixed, so that the
// producer and the consumers each work it out for themselves.
#pragma once

#include "hopper/tile.cuh"
#include "ptx/warp.cuh"

namespace hopper {

/// Whether jobs are sorted by length. Otherwise they go head by head.
constexpr bool sorts_jobs = SORTS_JOBS;

/// What a block does in a round: job `index`, unless that is `params.jobs` or more.
struct Job {
  int index;
  bool is_split = false;
  int part = 0;
};

/// Masked jobs rise or fall in length, so dealing them out back and forth evens out the blocks'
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

FMHA_DEVICE Tile whole_tile_of(const Params& params, int job) {
  int head;
  int step;
  if constexpr (sorts_jobs) {
    // The last section runs from its longest jobs to its shortest, and those before it alternate,
    // so that the length never jumps between one round and the next.
    const Sections::Place place = params.sections.place_of(job);
    head = place.head;
    step = place.step;
    if (((params.sections.last - place.section) & 1) == 0) {
      step = params.jobs_per_head.value - 1 - step;
    }
  } else {
    head = params.jobs_per_head.quotient(job);
    step = job - head * params.jobs_per_head.value;
  }
  const int batch = params.heads_per_batch.quotient(head);
  head -= batch * params.heads_per_batch.value;
  return {params.rules, batch, head * packed_heads, step * plan().tile_positions()};
}

FMHA_DEVICE Tile tile_of(const Params& params, const Job& job) {
  Tile tile = whole_tile_of(params, job.index);
  if (job.is_split) tile.narrow(job.part, params.last_wave.splits);
  return tile;
}

}  // namespace hopper
