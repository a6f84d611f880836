// The producer warpgroup. Its first warp takes jobs and loads their queries, and the others load
// the tiles of K and V in turn. With an FP8 cache, a second warpgroup relays those.
#pragma once

#include "common/tile.cuh"
#include "hopper/relay.cuh"
#include "serving/gather.cuh"
#include "serving/schedule.cuh"

namespace serving {

/// The query of one of the rows that a job's KV head has in a sequence.
FMHA_DEVICE char* query_of(const Params& params, const Job& job, const Sequence& sequence,
                           int row) {
  const int head = job.kv_head * packed_heads + row % packed_heads;
  return params.operands.q.row(sequence.query_batch(), head, row / packed_heads);
}

FMHA_DEVICE void load_queries(const Params& params, const Job& job, int round, int lane) {
  const Sequence sequence(params.operands.rules, job.batch, 0);
  const int rows = sequence.queries() * packed_heads;
  FMHA_KEEP_LOOP
  for (int consumer = 0; consumer < consumers; ++consumer) {
    const int first = job.first_row + consumer * warpgroup_rows;
    const Slot slot = q_ring(consumer, round).reserve();
    if (first < rows) {
      Gather<warpgroup_rows, q_words>(lane, [&](int index) {
        const int row = first + index;
        return row < rows ? query_of(params, job, sequence, row) : nullptr;
      }).start(slot);
    }
    finish_gather(slot, lane);
  }
}

/// For a job that is split among the warps: every consumer gets the strip, as mma.sync reads it.
FMHA_DEVICE void load_strip(const Params& params, const Job& job, int round, int lane) {
  using Share = ChunkShare<q_words, 32>;
  const Sequence sequence(params.operands.rules, job.batch, 0);
  const auto locate = [&](int row) {
    return query_of(params, job, sequence, row) + Share::first_byte(lane);
  };
  const auto copy = [&](int row, u32 to, const char* from, bool is_feature) {
    ptx::copy_async(to, from, is_feature && row < sequence.queries() * packed_heads);
  };
  FMHA_KEEP_LOOP
  for (int consumer = 0; consumer < consumers; ++consumer) {
    Share::for_each<warp_rows>(q_ring(consumer, round).reserve().data, lane, locate, copy);
  }
  ptx::commit_copies();
  FMHA_KEEP_LOOP
  for (int consumer = 0; consumer < consumers; ++consumer) {
    finish_gather(q_ring(consumer, round).skip(), lane);
  }
}

FMHA_DEVICE void schedule_jobs(const Params& params, int lane) {
  Schedule schedule(params, lane);
  JobRing jobs = job_ring();
  FMHA_KEEP_LOOP
  for (int round = 0;; ++round) {
    const Job job = schedule.next(round == 0);
    const Slot slot = jobs.reserve();
    ptx::sync_warp();
    if (lane == 0) {
      job.write(slot);
      ptx::mbarrier_arrive(slot.full());
    }
    if (job.key_tiles == 0) {
      schedule.finish();
      if (is_wide && lane == 0) ptx::let_next_kernel_start();
      return;
    }
    if (job.is_split_among_warps(params.operands.rules)) {
      load_strip(params, job, round, fresh_lane());
    } else {
      load_queries(params, job, round, fresh_lane());
    }
    if (is_wide && job.parts > 1 && job.part == 0 && lane == 0) SplitList(params).add(job);
    ptx::named_barrier_sync(request_barrier, 64);
  }
}

class Loader {
 public:
  FMHA_DEVICE Loader(const Params& params, int index, int lane)
      : params_(params), lane_(lane), tiles_to_wait_(index) {}

  FMHA_DEVICE void run() {
    JobRing jobs = job_ring();
    FMHA_KEEP_LOOP
    while (true) {
      const Slot slot = jobs.take();
      const Job job = Job::read(slot);
      JobRing::release(slot, lane_);
      if (job.key_tiles == 0) return;
      load_job(job);
    }
  }

 private:
  /// In the ring's order: K0, K1, V0, K2, V1, … and the last of V. For a wide head it is K0, V0,
  /// K1, V1, …, or two parts of each K. A job that is split among the warps has K and V in one
  /// slot.
  FMHA_DEVICE void load_job(const Job& job) {
    const Sequence sequence(params_.operands.rules, job.batch, 0);
    const bool is_paired = job.is_split_among_warps(params_.operands.rules);
    const int last = (is_paired ? 1 : 2) * job.key_tiles - 1;
    FMHA_KEEP_LOOP
    for (int place = 0; place <= last; ++place) {
      if (tiles_to_wait_-- > 0) {
        ring_.skip();
        continue;
      }
      tiles_to_wait_ = loaders - 1;
      if (place == last) ptx::named_barrier_arrive(request_barrier, 64);
      if (is_paired) {
        load<k_words, true>(params_.operands.k, params_.k, sequence, job.kv_head,
                            job.first_key + place * tile_n);
      } else if constexpr (shares_tiles) {
        constexpr int slice = plan().slice_features();
        const int first = job.first_key + place / 2 * tile_n;
        place % 2 == 0 ? load<head_dim - slice, false, slice>(params_.operands.k, params_.k,
                                                              sequence, job.kv_head, first)
                       : load<slice>(params_.operands.k, params_.k, sequence, job.kv_head, first);
      } else if (is_wide ? place % 2 != 0 : place == last || (place > 0 && place % 2 == 0)) {
        load<v_words>(params_.operands.v, params_.v, sequence, job.kv_head,
                      job.first_key + (place - 1) / 2 * tile_n);
      } else {
        load<k_words>(params_.operands.k, params_.k, sequence, job.kv_head,
                      job.first_key + (place + 1) / 2 * tile_n);
      }
    }
  }

  /// A tile on an edge is gathered, so that no unused key is read. Pages are looked up before the
  /// wait for a slot. If `Paired`, the tile is of K, and that of V follows it. The features
  /// start after those `Skipped`.
  template <int Features, bool Paired = false, int Skipped = 0>
  FMHA_DEVICE void load(const Strided& tensor, const TensorMap& map, const Sequence& sequence,
                        int head, int first) {
    const KeyRange used = sequence.keys_in_use();
    if (uses_tma && first >= used.first && first + tile_n <= used.end) {
      return load_boxes<Features, Paired, Skipped>(map, sequence, head, first);
    }
    const auto rows_of = [&](const Strided& own) {
      return [&](int row) -> const char* {
        // With no branch, a lane's lookups are all under way together.
        int key = greater(lesser(first + row, used.end - 1), 0);
        const int outer = paged ? sequence.take_page(key) : sequence.key_batch();
        const char* const address = own.row(outer, head, key) + 2 * Skipped;
        return first + row >= used.first && first + row < used.end ? address : nullptr;
      };
    };
    const Gather<tile_n, Features> gather(lane_, rows_of(tensor));
    const Slot slot = ring_.reserve();
    gather.start(slot);
    if constexpr (Paired) {
      Gather<tile_n, v_words>(lane_, rows_of(params_.operands.v))
          .start({slot.data + paired_values_offset});
    }
    finish_gather(slot, lane_);
  }

  template <int Features, bool Paired, int Skipped>
  FMHA_DEVICE void load_boxes(const TensorMap& map, const Sequence& sequence, int head, int first) {
    constexpr int panels = Paired ? 2 : panels_for(Features);
    constexpr int boxes = tile_n / box_keys;
    int row = first + lane_ % boxes * box_keys;
    const int outer = paged ? sequence.take_page(row) : packs_sequences ? 0 : sequence.key_batch();
    if (packs_sequences && !paged) row += sequence.key_batch();
    const Slot slot = ring_.reserve();
    ptx::sync_warp();
    if (ptx::elect_one()) ptx::mbarrier_expect(slot.full(), panels * tile_n * panel_row_bytes);
    FMHA_KEEP_LOOP
    for (int box = 0; box < boxes; ++box) {
      Corner at{Skipped, ptx::shuffle(row, box), head, ptx::shuffle(outer, box)};
      if (!ptx::elect_one()) continue;
      const u32 to = slot.data + box * box_keys * panel_row_bytes;
      load_tile<tile_n, Features>(to, map, at, slot.full());
      if constexpr (Paired) {
        load_tile<tile_n, v_words>(to + paired_values_offset, params_.v, at, slot.full());
      }
    }
  }

  const Params& params_;
  int lane_;
  int tiles_to_wait_;  ///< That the other loaders take before this one's turn.
  KvRing ring_ = kv_ring();
};

FMHA_DEVICE void relay_jobs(const Params& params, int warp, int lane) {
  JobRing jobs = job_ring();
  Relay relay(warp, lane);
  FMHA_KEEP_LOOP
  while (true) {
    const Slot slot = jobs.take();
    const Job job = Job::read(slot);
    JobRing::release(slot, lane);
    if (job.key_tiles == 0) return;
    if (job.is_split_among_warps(params.operands.rules)) {
      FMHA_KEEP_LOOP
      for (int tile = 0; tile < job.key_tiles; ++tile) relay.pass();
    } else {
      relay.convert_job(job.key_tiles, {});
    }
  }
}

}  // namespace serving
