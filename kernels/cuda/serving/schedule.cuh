// Which job a block takes next, worked out from the batch's real lengths.
//
// There are two queues: one of the sequences with so few rows that memory bounds them, and one of
// those that arithmetic bounds. Some blocks start on each, so that both are busy at once, and move
// to the other when theirs is empty. No queue is ever written down: every block numbers the jobs
// alike, the longest sequences first, and a ticket is a job's number.
#pragma once

#include "serving/split_list.cuh"

namespace serving {

/// A sequence, as work for each of its KV heads.
struct Work {
  FMHA_DEVICE Work(const Params& params, int batch) {
    const Rules& rules = params.operands.rules;
    const Sequence sequence(rules, lesser(batch, params.batch - 1), 0);
    const KeyRange used = sequence.keys_in_use();
    const int keys =
        lesser(used.end - used.first, windowed ? rules.window + tile_m / packed_heads : used.end);
    rows = batch < params.batch ? sequence.queries() * packed_heads : 0;
    steps = (greater(keys, 1) + tile_n - 1) / tile_n;
  }

  FMHA_DEVICE int tiles() const { return (rows + tile_m - 1) / tile_m; }
  FMHA_DEVICE int tile_rows() const { return lesser(rows, tile_m); }
  FMHA_DEVICE bool is_short() const { return rows <= warpgroup_rows; }
  /// A queue is ordered by this, and then by the batch.
  FMHA_DEVICE int rank() const { return ptx::highest_bit(steps); }

  int rows;
  int steps;  ///< Tiles of keys that the longest tile of rows takes.
};

/// What a block knows of the whole batch. All blocks find the same, to the bit.
class Survey {
 public:
  FMHA_DEVICE Survey(const Params& params, int lane) {
    float short_steps = 0;
    float tall_steps = 0;
    float masked_steps = 0;
    FMHA_KEEP_LOOP
    for (int first = 0; first < params.batch; first += 32) {
      const Work work(params, first + lane);
      const float steps = static_cast<float>(work.tiles()) * work.steps;
      const u32 rank = work.rows > 0 ? 1U << work.rank() : 0;
      short_steps += work.is_short() ? steps : 0;
      tall_steps += work.is_short() ? 0 : steps;
      short_ranks_ |= work.is_short() ? rank : 0;
      tall_ranks_ |= work.is_short() ? 0 : rank;
      if (causal && !windowed && !work.is_short()) {
        masked_steps +=
            0.5F * work.tiles() * lesser(work.rows / (packed_heads * tile_n), work.steps);
      }
    }
    short_ranks_ = ptx::warp_or(short_ranks_);
    tall_ranks_ = ptx::warp_or(tall_ranks_);
    const float blocks = params.blocks;
    const auto per_block = [&](float steps) {
      FMHA_UNROLL
      for (int lanes = 1; lanes < 32; lanes *= 2) steps += ptx::shuffle_xor(steps, lanes);
      return steps * params.kv_heads.value * ptx::reciprocal(blocks);
    };
    const float short_share = per_block(short_steps);
    const float tall_share = per_block(tall_steps);
    const float tall_time = tall_share - per_block(masked_steps);
    // A little more, so that rounding cannot take a part from a tile of exactly two shares.
    shares_per_step_ = 1.001F * ptx::reciprocal(short_share + tall_share);

    // Tall jobs end unevenly, by half a job on average. Short ones are kept back to fill that in.
    const float uneven = 0.75F * (1 << ptx::highest_bit(tall_ranks_ | 1));
    const float short_time = fmaxf(short_step_time * short_share - uneven, 0.0F);
    short_starters_ =
        tall_ranks_ == 0
            ? params.blocks
            : static_cast<int>(blocks * short_time * ptx::reciprocal(short_time + tall_time));
  }

  /// A bit for each rank that a queue has.
  FMHA_DEVICE u32 ranks(bool is_short) const { return is_short ? short_ranks_ : tall_ranks_; }

  /// The blocks that start on a queue. The first of all start on the short one.
  FMHA_DEVICE int starters(bool is_short) const {
    return is_short ? short_starters_ : ptx::block_count() - short_starters_;
  }

  /// Into how many parts each tile's keys are split. The fewer its rows, the cheaper the merge and
  /// the smaller the parts. The host sizes the workspace by this rule.
  FMHA_DEVICE int parts_of(const Params& params, const Work& work) const {
    int parts = work.rows <= most_fixed_rows ? work.steps / (fixed_part_keys / tile_n) : 1;
    if constexpr (!deterministic) {
      const float per_strip =
          ptx::reciprocal((greater(work.tile_rows(), 1) + warp_rows - 1) / warp_rows);
      const float wanted = fmaxf(params.grain * per_strip, 1.0F) * shares_per_step_;
      const float worthwhile = fmaxf(per_strip, 0.25F) * (1.001F * tile_n / least_part_keys);
      parts = static_cast<int>(work.steps * fminf(wanted, worthwhile));
    }
    return lesser(greater(parts, 1), params.most_parts);
  }

 private:
  /// A short tile's time for a step while memory has room to spare, over a tall one's.
  static constexpr float short_step_time = plan().splits_among_warps() ? 0.45F : 0.8F;
  /// For one strip of rows. A wide head's parts are merged by the whole GPU, and so cost less.
  static constexpr int least_part_keys = is_wide ? 64 : 256;

  u32 short_ranks_ = 0;
  u32 tall_ranks_ = 0;
  float shares_per_step_;  ///< A share is a block's part of all the work.
  int short_starters_;
};

/// A warp's place in its queue. Its lanes look at 32 sequences at a time.
class Schedule {
 public:
  FMHA_DEVICE Schedule(const Params& params, int lane)
      : params_(params), lane_(lane), survey_(params, lane) {
    enter(ptx::block_index() < survey_.starters(true));
  }

  /// A block's first job takes no ticket, and so no trip to memory.
  FMHA_DEVICE Job next(bool is_first) {
    int number =
        is_first ? ptx::block_index() - (is_short_ ? 0 : survey_.starters(true)) : ticket();
    while (true) {
      const Job job = find(number);
      if (job.key_tiles > 0 || is_short_ != (ptx::block_index() < survey_.starters(true)))
        return job;
      enter(!is_short_);
      number = ticket();
    }
  }

  /// Once next() has found no job. The last block to say so clears the counters.
  FMHA_DEVICE void finish() const {
    const u32 others = params_.blocks - 1;
    if (lane_ != 0 || ptx::take_ordered_ticket(&params_.counters->finished, others) != others)
      return;
    const u32 zeros[2] = {};
    ptx::store_global(reinterpret_cast<char*>(params_.counters->taken), zeros);
    if constexpr (is_wide) SplitList(params_).close();
  }

 private:
  FMHA_DEVICE void enter(bool is_short) {
    is_short_ = is_short;
    ranks_ = survey_.ranks(is_short);
    first_ = jobs_before_ = records_before_ = 0;
  }

  FMHA_DEVICE int ticket() const {
    const bool takes = lane_ == 0 && ranks_ != 0;
    const u32 taken = takes ? ptx::take_ticket(&params_.counters->taken[is_short_], ~0U) : 0;
    return survey_.starters(is_short_) + ptx::warp_uniform(static_cast<int>(taken));
  }

  /// Numbers only rise, so the search goes on from where the last one ended.
  FMHA_DEVICE Job find(int number) {
    FMHA_KEEP_LOOP
    while (ranks_ != 0) {
      const int rank = ptx::highest_bit(ranks_);
      const Work work(params_, first_ + lane_);
      const int parts = survey_.parts_of(params_, work);
      const bool is_due = work.is_short() == is_short_ && work.rank() == rank;
      const int jobs = is_due ? work.tiles() * params_.kv_heads.value * parts : 0;
      const int records = parts > 1 ? jobs * work.tile_rows() : 0;
      const int jobs_after = jobs_before_ + ptx::warp_sum(jobs);
      if (number < jobs_after) {
        const int end = jobs_before_ + running_sum(jobs);
        const int owner = ptx::warp_sum(end <= number);
        return job_of(first_ + owner, number - ptx::shuffle(end - jobs, owner),
                      ptx::shuffle(work.rows, owner), ptx::shuffle(parts, owner),
                      records_before_ + ptx::warp_sum(lane_ < owner ? records : 0));
      }
      jobs_before_ = jobs_after;
      records_before_ += ptx::warp_sum(records);
      first_ += 32;
      if (first_ < params_.batch) continue;
      first_ = 0;
      ranks_ ^= 1U << rank;
    }
    return {};
  }

  /// Within a sequence the last rows come first, and heads that share pages come together.
  FMHA_DEVICE Job job_of(int batch, int number, int rows, int parts, int first_record) const {
    Job job{batch, take_digit(number, params_.kv_heads)};
    const int tile = parts == 1 ? number : static_cast<u32>(number) / parts;
    job.first_row = ((rows - 1) / tile_m - tile) * tile_m;
    job.part = number - tile * parts;
    job.parts = parts;
    const int records = parts * lesser(rows, tile_m);
    job.record =
        parts == 1 ? 0 : first_record + (tile * params_.kv_heads.value + job.kv_head) * records;
    // The queues fill the workspace from opposite ends.
    if (!is_short_) job.record = params_.record_count - job.record - records;

    // A part that has no keys takes a tile beyond the end, all masked.
    const Tile whole = job.whole_tile(params_.operands.rules);
    const int each = parts == 1 ? whole.key_tiles : static_cast<u32>(whole.key_tiles) / parts;
    const int longer = whole.key_tiles - each * parts;
    job.first_key = whole.key_at(job.part * each + lesser(job.part, longer));
    job.key_tiles = greater(each + (job.part < longer), 1);
    return job;
  }

  /// Over the lanes up to this one.
  FMHA_DEVICE int running_sum(int value) const {
    FMHA_UNROLL
    for (int distance = 1; distance < 32; distance *= 2) {
      const int before = ptx::shuffle(value, lane_ - distance);
      if (lane_ >= distance) value += before;
    }
    return value;
  }

  const Params& params_;
  int lane_;
  Survey survey_;
  bool is_short_;
  u32 ranks_;  ///< Those not yet passed.
  int first_;  ///< Lane 0's sequence.
  int jobs_before_;
  int records_before_;
};

}  // namespace serving
