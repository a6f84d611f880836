// Merging the parts of split jobs by the whole GPU, in a second kernel.
//
// It starts while `attention` is still ending, and its time is that of one trip to L2. A lane adds
// up 16 features of two rows, as a quad of the consumer held them, over every so-manyth part. Lanes
// that went different ways through the parts then add up their sums.
#pragma once

#include "hopper/merge.cuh"

namespace hopper {

/// A lane's share of 16 features, over some of the parts.
struct PartSum {
  Softmax softmax{0.0F};
  float features[8] = {};

  FMHA_DEVICE void add(RowPair offsets, RowPair sums, const float (&others)[8]) {
    const auto [own, other] = softmax.absorb(offsets, sums);
    scale_rows(features, own);
    FMHA_UNROLL
    for (int i = 0; i < 8; ++i) features[i] += other.of[row_of(i)] * others[i];
  }

  /// Of the lane whose number differs in these bits.
  FMHA_DEVICE void add_lane(int lanes) {
    const auto theirs = [&](RowPair own) {
      return RowPair{{ptx::shuffle_xor(own.of[0], lanes), ptx::shuffle_xor(own.of[1], lanes)}};
    };
    float others[8];
    FMHA_UNROLL
    for (int i = 0; i < 8; ++i) others[i] = ptx::shuffle_xor(features[i], lanes);
    const RowPair offsets = theirs(softmax.offsets());
    add(offsets, theirs(softmax.sums()), others);
  }
};

/// Of the parts from `first` on, in steps of `wave.merge_ways`. Their loads are under way together.
FMHA_DEVICE PartSum sum_of_parts(const LastWave& wave, const Merge& records, int step, int first) {
  u32 words[parts_a_way][3][4] = {};
  FMHA_UNROLL
  for (int i = 0; i < parts_a_way; ++i) {
    const int part = first + i * wave.merge_ways;
    if (part >= wave.splits.value) continue;
    ptx::load_global(words[i][0], records.softmax_of(part));
    ptx::load_global(words[i][1], records.line_of(part, 2 * step));
    ptx::load_global(words[i][2], records.line_of(part, 2 * step + 1));
  }
  PartSum sum;
  FMHA_UNROLL
  for (int i = 0; i < parts_a_way; ++i) {
    if (first + i * wave.merge_ways >= wave.splits.value) continue;
    const auto number = [&](int word) { return ptx::from_bits(words[i][word / 4][word % 4]); };
    float features[8];
    FMHA_UNROLL
    for (int j = 0; j < 8; ++j) features[j] = number(4 + j);
    sum.add({{number(0), number(1)}}, {{number(2), number(3)}}, features);
  }
  return sum;
}

/// `index` counts the grid's warps.
FMHA_DEVICE void merge_parts(const Params& params, int index, int own_lane) {
  constexpr int steps = plan().slice_features() / 16;
  const LastWave& wave = params.last_wave;
  const int ways_log2 = ptx::highest_bit(wave.merge_ways);
  const int way_lanes = 32 >> ways_log2;
  const int way = own_lane >> (5 - ways_log2);
  // The consumer's lane, step of features and warp that this lane stands for.
  const int lane = (index * way_lanes + (own_lane & (way_lanes - 1))) % 32;
  const int step = (index >> ways_log2) % steps;
  const int warp = (index >> ways_log2) / steps % plan().consumer_warps();
  const Job job{wave.first_job + (index >> ways_log2) / plan().merge_warps()};
  const Tile tile = whole_tile_of(params, job.index);
  const int rows = tile.stored_rows(warp);
  if (rows <= 0) return;

  ptx::wait_for_previous_kernel();
  PartSum sum = sum_of_parts(wave, Merge(wave, job, warp, lane), step, way);
  FMHA_KEEP_LOOP
  for (int distance = way_lanes; distance < 32; distance *= 2) sum.add_lane(distance);

  const Strip strip = tile.strip(warp);
  scale_rows(sum.features,
             tile.sequence.finish_rows<packed_heads>(sum.softmax, strip.head, strip.position, lane,
                                                     strip.skew, step == 0 && way == 0 ? rows : 0));
  FMHA_UNROLL
  for (int i = 0; i < 8; i += 2) {
    const int row = 8 * row_of(i) + lane / 4;
    const int feature = 16 * step + i / 4 * 8 + lane % 4 * 2;
    char* const to =
        params.output.row(tile.sequence.query_batch(), strip.head_of(row), strip.position_of(row));
    if (way == 0 && row < rows && feature < head_dim_v) {
      ptx::store_global(reinterpret_cast<u32*>(to + 2 * feature),
                        ptx::pack_output(sum.features[i], sum.features[i + 1]));
    }
  }
}

}  // namespace hopper
