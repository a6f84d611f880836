// A job of one strip of rows on an FP8 cache, as in decoding. Memory bounds it, and to widen its
// tiles in shared memory would take longer than to load them. So the consumer warps share out each
// tile's keys, widen them in registers and multiply with mma.sync, and add up their results last.
#pragma once

#include "common/warp_attention.cuh"
#include "serving/merge.cuh"

namespace serving {

/// WarpAttention's view of the ring, in which such a job's slot has a tile of K and then one of V.
class PairedTiles {
 public:
  static constexpr int tile_keys = tile_n;

  FMHA_DEVICE PairedTiles(KvRing& ring, int tiles, int lane)
      : ring_(ring), left_(tiles), lane_(lane), slot_(ring.take()) {}

  FMHA_DEVICE u32 take_keys() {
    if (is_read_) advance();
    is_read_ = true;
    return slot_.data;
  }
  FMHA_DEVICE u32 take_values() const { return slot_.data + paired_values_offset; }

  FMHA_DEVICE void serve_other_warps() {
    FMHA_KEEP_LOOP
    while (left_ > 0) advance();
  }

 private:
  FMHA_DEVICE void advance() {
    ptx::sync_warp();
    KvRing::release(slot_, lane_);
    if (--left_ > 0) slot_ = ring_.take();
  }

  KvRing& ring_;
  int left_;
  int lane_;
  Slot slot_;
  bool is_read_ = false;
};

/// The warps that take keys: equally many each, in steps of 16.
FMHA_DEVICE constexpr int slices_among(int warps) {
  return tile_n / 16 % warps == 0 ? warps : slices_among(warps - 1);
}

template <int Warps>
class WarpSplit {
 public:
  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE WarpSplit(const Params& params, const Job& job, int warp, int lane)
      : params_(params),
        job_(job),
        tile_(job.tile(params.operands.rules)),
        warp_(warp),
        lane_(lane) {}

  /// For the block's job of this `round`.
  FMHA_DEVICE void run(KvRing& ring, int round) const {
    const Strip strip = tile_.strip(0);
    const Sequence& sequence = tile_.sequence;
    const Slot q = q_ring(warp_ / 4, round).take();
    WarpAttention<1, tile_n / slices, true> attention(q.data, params_.operands.rules, sequence,
                                                      strip.head, lane_);
    ptx::sync_warp();
    QRing::release(q, lane_);

    PairedTiles tiles(ring, job_.key_tiles, lane_);
    const int keys = warp_ < slices ? job_.key_tiles * tile_n : 0;
    attention.attend(
        tiles, warp_ * (tile_n / slices),
        [&](int row) {
          const KeyRange seen =
              sequence.keys_for_row(strip.position_of(row)).counted_from(job_.first_key);
          return KeyRange{seen.first, lesser(seen.end, keys)};
        },
        [&](int row, int key) {
          return sequence.slope(strip.head_of(row), strip.position_of(row), job_.first_key + key);
        });

    const int rows = job_.rows_from(tile_, 0);
    const Merge merge(params_, job_, strip, rows, 0, lane_);
    FMHA_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (8 * half >= rows) break;
      share(attention.strip(0), half);
      ptx::named_barrier_sync(exchange_barrier, 32 * Warps);
      FMHA_KEEP_LOOP
      for (int row = 8 * half + warp_; row < lesser(rows, 8 * half + 8); row += Warps) {
        merge.finish_part(params_.operands.o, row, sum_of_slices(row % 8));
      }
      ptx::named_barrier_sync(exchange_barrier, 32 * Warps);
    }
  }

 private:
  static constexpr int slices = slices_among(Warps);
  /// A line has four features from each lane.
  static constexpr int line_bytes = 32 * 16;
  static constexpr int lines = head_dim_v / 16;

  FMHA_DEVICE static u32 softmax_of(int warp, int row) {
    return ptx::shared_base() + exchange_offset(plan()) + warp * exchange_bytes + 8 * row;
  }

  /// Puts eight of the warp's rows where it would stage its output.
  FMHA_DEVICE void share(const RowStrip& strip, int half) const {
    const float total = strip.softmax.totals().of[half];
    if (lane_ % 4 == 0) {
      ptx::store_shared(softmax_of(warp_, lane_ / 4),
                        ptx::to_bits(strip.softmax.offsets().of[half]), ptx::to_bits(total));
    }
    FMHA_UNROLL
    for (int line = 0; line < lines; ++line) {
      const float* const own = &strip.output[8 * line + 2 * half];
      const u32 words[4] = {ptx::to_bits(own[0]), ptx::to_bits(own[1]), ptx::to_bits(own[4]),
                            ptx::to_bits(own[5])};
      ptx::store_shared(staging_of(warp_) + line * line_bytes + 16 * lane_, words);
    }
  }

  /// A lane takes four features of one of those rows.
  FMHA_DEVICE RowSum<1> sum_of_slices(int row) const {
    const int offset = lesser(lane_ / 4, lines - 1) * line_bytes + 16 * (4 * row + lane_ % 4);
    RowSum<1> sum;
    FMHA_UNROLL
    for (int slice = 0; slice < slices; ++slice) {
      u32 softmax[2];
      u32 features[1][4];
      ptx::load_shared(softmax, softmax_of(slice, row));
      ptx::load_shared(features[0], staging_of(slice) + offset);
      sum.add(ptx::from_bits(softmax[0]), ptx::from_bits(softmax[1]), features);
    }
    return sum;
  }

  const Params& params_;
  Job job_;
  Tile tile_;
  int warp_;
  int lane_;
};

}  // namespace serving
