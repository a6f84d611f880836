// Warps that stand between the producer and the consumers, and make FP8 tiles fit the tensor cores.
// They widen K for 16-bit queries and V for 16-bit weights. For FP8 weights they transpose V.
#pragma once

#include "hopper/transpose.cuh"
#include "hopper/widen.cuh"

namespace hopper {

class Relay {
 public:
  /// `warp` counts the relay's warps.
  FMHA_DEVICE Relay(int warp, int lane) : warp_(warp), lane_(lane) {}

  /// In the ring's order: K0, K1, V0, K2, V1, … and the last of V. The keys that are `used` are
  /// counted from the job's first.
  FMHA_DEVICE void convert_job(int key_tiles, KeyRange used) {
    FMHA_KEEP_LOOP
    for (int next = 0; next <= key_tiles; ++next) {
      if (next < key_tiles) convert_keys();
      if (next > 0) convert_values(used.counted_from((next - 1) * tile_n));
    }
  }

  /// Hands the next slot on as it came.
  FMHA_DEVICE void pass() { hand_on(ring_.intercept()); }

 private:
  FMHA_DEVICE void convert_keys() {
    if constexpr (fp8_q) return pass();
    const Slot slot = ring_.intercept();
    widen_tile<head_dim>(slot.data, warp_, lane_);
    ptx::fence_async_proxy();
    hand_on(slot);
  }

  FMHA_DEVICE void convert_values(KeyRange used) {
    const Slot slot = ring_.intercept();
    if constexpr (fp8_weights) {
      transpose_tile(slot.data, used, warp_, lane_);
    } else {
      widen_tile<head_dim_v>(slot.data, warp_, lane_);
    }
    ptx::fence_async_proxy();
    hand_on(slot);
  }

  FMHA_DEVICE void hand_on(Slot slot) const {
    ptx::sync_warp();
    if (lane_ == 0) ptx::mbarrier_arrive(slot.relayed());
  }

  int warp_;
  int lane_;
  KvRing ring_ = kv_ring();
};

}  // namespace hopper
