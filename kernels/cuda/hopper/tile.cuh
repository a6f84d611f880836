// A block's rows, and the tiles of keys that they see.
#pragma once

#include "common/sequence.cuh"
#include "hopper/config.cuh"

namespace hopper {

/// Behind a shuffle, the compiler cannot work out a lane's addresses once for all jobs, and hold
/// them in registers that the work between needs.
FMHA_DEVICE int fresh_lane() {
  const int lane = ptx::thread_index() % 32;
  return ptx::shuffle(lane, lane) & 31;
}

/// A warp's rows of a Tile.
struct Strip {
  const Sequence& sequence;
  int head;
  int position;
  int skew;

  FMHA_DEVICE int position_of(int row) const { return position + (skew + row) / packed_heads; }
  FMHA_DEVICE int head_of(int row) const { return head + (skew + row) % packed_heads; }
};

/// The queries from `position` on, of the heads from `head` on, less the first `skew` rows. Its
/// tiles of keys are counted from `first_key`.
struct Tile {
  FMHA_DEVICE Tile(const Rules& rules, int batch, int head, int position, int skew = 0)
      : sequence(rules, batch, position),
        head(head),
        position(position),
        skew(skew),
        first_key(sequence.keys_seen(position).first / key_step * key_step),
        key_tiles(key_tiles_before(end_after<tile_m>(1))) {}

  /// How many of so many rows of a tile have a query.
  FMHA_DEVICE static int used(int rows) {
    return rows - rows / warpgroup_rows * (warpgroup_rows - consumer_rows);
  }

  /// The position of the row that follows `count` times `Rows` rows.
  template <int Rows>
  FMHA_DEVICE int position_after(int count) const {
    return position +
           (is_skewed ? (skew + used(count * Rows)) / packed_heads : count * (Rows / packed_heads));
  }

  /// The first position that has none of those rows.
  template <int Rows>
  FMHA_DEVICE int end_after(int count) const {
    return is_skewed ? position + (skew + used(count * Rows) - 1) / packed_heads + 1
                     : position_after<Rows>(count);
  }

  /// `warp` counts the block's consumer warps.
  FMHA_DEVICE Strip strip(int warp) const {
    return {sequence, head, position_after<warp_rows>(warp),
            is_skewed ? (skew + used(warp * warp_rows)) % packed_heads : 0};
  }

  /// The rows of a warp's strip that have a place in O, if above 0. For a tile that came by TMA.
  FMHA_DEVICE int stored_rows(int warp) const {
    const int consumer = warp / 4;
    const int positions = lesser(sequence.positions() - position_after<warpgroup_rows>(consumer),
                                 consumer_rows / packed_heads);
    return lesser(positions * packed_heads - warp % 4 * warp_rows, warp_rows);
  }

  /// The tiles of keys up to the last that the positions before `end` need. Rows that see no key
  /// still take one, all masked, which gives them their zeros with no path of their own.
  FMHA_DEVICE int key_tiles_before(int end) const {
    const int keys = sequence.keys_seen(lesser(end, sequence.queries()) - 1).end - first_key;
    return static_cast<int>((static_cast<u32>(greater(keys, 1)) + tile_n - 1) / tile_n);
  }

  /// Under a mask, a warpgroup's rows may need fewer tiles of keys than the block loads.
  FMHA_DEVICE KeyRange key_tiles_of(int consumer) const {
    const int top = position_after<warpgroup_rows>(consumer);
    int end = causal ? key_tiles_before(is_skewed ? end_after<warpgroup_rows>(consumer + 1)
                                                  : top + warpgroup_rows / packed_heads)
                     : key_tiles;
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
  int skew;
  int first_key;
  int key_tiles;
};

}  // namespace hopper
