// How the parts of a split tile come together in the workspace.
//
// Each warp publishes the rows that it has and takes a ticket, and the last to do so adds them up,
// always in the same order. No block waits for another. A wide head's records are too large for one
// block to add up, so a second kernel does that.
#pragma once

#include "hopper/products.cuh"
#include "serving/job.cuh"
#include "serving/row_sum.cuh"

namespace serving {

class Merge {
 public:
  /// The warp has `rows` rows. `warp` counts the block's consumer warps.
  FMHA_DEVICE Merge(const Params& params, const Job& job, const Strip& strip, int rows, int warp,
                    int lane)
      : strip_(strip),
        rows_(rows),
        lane_(lane),
        part_(job.part),
        parts_(job.parts),
        part_bytes_(lesser(strip.sequence.queries() * packed_heads, tile_m) * bytes),
        records_(params.records + (i64{job.record} + warp * warp_rows) * bytes) {}

  /// The last slice's warp has the softmax.
  FMHA_DEVICE void write(const Softmax& softmax, const Output& output, int slice) const {
    const RowPair offsets = softmax.offsets();
    const RowPair totals = softmax.totals();
    FMHA_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = 8 * half + lane_ / 4;
      if (row >= rows_) continue;
      char* const record = records_ + part_ * part_bytes_ + row * bytes;
      FMHA_UNROLL
      for (int chunk = 0; chunk < head_dim_v / 8 / plan().slices(); ++chunk) {
        store(record + slice * 4 * plan().slice_features() + 32 * chunk + lane_ % 4 * 8,
              output[4 * chunk + 2 * half], output[4 * chunk + 2 * half + 1]);
      }
      if (slice == plan().slices() - 1 && lane_ % 4 == 0)
        store(record + softmax_offset, offsets.of[half], totals.of[half]);
    }
  }

  /// Returns whether every other part has been published before.
  FMHA_DEVICE bool publish(const Softmax& softmax, const Output& output) const {
    write(softmax, output, 0);
    return is_last(0);
  }

  /// Eight lanes take a row, each every eighth run of four features.
  FMHA_DEVICE void collect(const Strided& o) const {
    constexpr int pieces = round_up(head_dim_v, 32) / 32;
    constexpr int parts_at_once = pieces > 4 ? 2 : 4;
    ptx::sync_warp();
    FMHA_KEEP_LOOP
    for (int row = lane_ / 8; row < rows_; row += 4) {
      finish(o, row, lane_ % 8, sum_of_parts<pieces, parts_at_once>(row, lane_ % 8));
    }
  }

  /// All of the above for one row of up to 128 features, of which each lane has four.
  FMHA_DEVICE void finish_part(const Strided& o, int row, RowSum<1> sum) const {
    if (parts_ > 1) {
      char* const record = records_ + part_ * part_bytes_ + row * bytes;
      const float(&four)[4] = sum.features[0];
      const u32 words[4] = {ptx::to_bits(four[0]), ptx::to_bits(four[1]), ptx::to_bits(four[2]),
                            ptx::to_bits(four[3])};
      if (4 * lane_ < head_dim_v) ptx::store_global(record + 16 * lane_, words);
      if (lane_ == 0) store(record + softmax_offset, sum.offset, sum.total);
      if (!is_last(row)) return;
      ptx::sync_warp();
      sum = sum_of_parts<1, 8>(row, lesser(lane_, head_dim_v / 4 - 1));
    }
    if (4 * lane_ < head_dim_v) finish(o, row, lane_, sum);
  }

  /// Of every `step`-th part from `first` on, with the loads of `AtOnce` under way together. A lane
  /// takes the row's four features of this `index`, and for each further piece those 32 later.
  template <int Pieces, int AtOnce>
  FMHA_DEVICE RowSum<Pieces> sum_of_parts(int row, int index, int first = 0, int step = 1) const {
    RowSum<Pieces> sum;
    FMHA_KEEP_LOOP
    for (; first < parts_; first += AtOnce * step) {
      u32 features[AtOnce][Pieces][4] = {};
      u32 softmax[AtOnce][2] = {};
      FMHA_UNROLL
      for (int i = 0; i < AtOnce; ++i) {
        if (first + i * step >= parts_) continue;
        const char* const record = records_ + (first + i * step) * part_bytes_ + row * bytes;
        ptx::load_relaxed(softmax[i], record + softmax_offset);
        FMHA_UNROLL
        for (int piece = 0; piece < Pieces; ++piece) {
          if (has(piece, index))
            ptx::load_relaxed(features[i][piece], record + 128 * piece + index * 16);
        }
      }
      FMHA_UNROLL
      for (int i = 0; i < AtOnce; ++i) {
        sum.add(first + i * step < parts_ ? ptx::from_bits(softmax[i][0]) : no_offset,
                ptx::from_bits(softmax[i][1]), features[i]);
      }
    }
    return sum;
  }

  /// Writes a lane's features of the row's sum over all keys.
  template <int Pieces>
  FMHA_DEVICE void finish(const Strided& o, int row, int index, const RowSum<Pieces>& sum) const {
    const int head = strip_.head_of(row);
    const int position = strip_.position_of(row);
    const float scale =
        strip_.sequence.finish_row(head, position, sum.offset, sum.total, index == 0);
    char* const to = o.row(strip_.sequence.query_batch(), head, position) + index * 8;
    FMHA_UNROLL
    for (int piece = 0; piece < Pieces; ++piece) {
      const float(&four)[4] = sum.features[piece];
      const u32 words[2] = {ptx::pack_output(four[0] * scale, four[1] * scale),
                            ptx::pack_output(four[2] * scale, four[3] * scale)};
      if (has(piece, index)) ptx::store_global(to + 64 * piece, words);
    }
  }

 private:
  static constexpr int bytes = record_bytes(head_dim_v);
  static constexpr int softmax_offset = 4 * head_dim_v;

  FMHA_DEVICE static bool has(int piece, int index) {
    return 32 * (piece + 1) <= head_dim_v || 32 * piece + index * 4 < head_dim_v;
  }

  /// Takes a ticket from the counter in a row's first record.
  FMHA_DEVICE bool is_last(int row) const {
    ptx::sync_warp();
    u32* const counter = reinterpret_cast<u32*>(records_ + row * bytes + softmax_offset + 8);
    const int others = parts_ - 1;
    return ptx::warp_uniform(lane_ == 0 ? ptx::take_ordered_ticket(counter, others) : 0) == others;
  }

  FMHA_DEVICE static void store(char* address, float first, float second) {
    const u32 words[2] = {ptx::to_bits(first), ptx::to_bits(second)};
    ptx::store_global(address, words);
  }

  Strip strip_;
  int rows_;
  int lane_;
  int part_;
  int parts_;
  int part_bytes_;
  char* records_;  ///< The warp's first, of the first part.
};

}  // namespace serving
