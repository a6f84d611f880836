// Copying a tile whose rows lie anywhere, by one warp with cp.async.
#pragma once

#include "ptx/ampere.cuh"
#include "serving/job.cuh"

namespace serving {

template <int Rows, int Features>
class Gather {
 public:
  /// `locate(row)` gives a row's address, or null for a row of zeros.
  template <typename Locate>
  FMHA_DEVICE Gather(int lane, Locate locate) : lane_(lane) {
    FMHA_UNROLL
    for (int i = 0; i < Rows / 32; ++i) rows_[i] = reinterpret_cast<u64>(locate(32 * i + lane));
  }

  /// Eight lanes take a row of a panel.
  FMHA_DEVICE void start(Slot slot) const {
    const int chunk = lane_ % 8;
    FMHA_UNROLL
    for (int first = 0; first < Rows; first += 4) {
      const u32 to =
          swizzled(slot.data, first % 8 + lane_ / 8, chunk) + first / 8 * 8 * panel_row_bytes;
      const char* const from = address_in(rows_[first / 32], first % 32 + lane_ / 8);
      FMHA_UNROLL
      for (int panel = 0; panel < panels_for(Features); ++panel) {
        const bool is_feature =
            (panel + 1) * panel_features <= Features || panel * 8 + chunk < Features / 8;
        ptx::copy_async(to + panel * Rows * panel_row_bytes,
                        from + panel * panel_row_bytes + 16 * chunk, from != nullptr && is_feature);
      }
    }
    ptx::commit_copies();
  }

 private:
  static_assert(Rows % 32 == 0, "each lane locates as many rows");

  FMHA_DEVICE static const char* address_in(u64 own, int lane) {
    const u32 low = ptx::shuffle(static_cast<int>(own), lane);
    const u32 high = ptx::shuffle(static_cast<int>(own >> 32), lane);
    return reinterpret_cast<const char*>(u64{high} << 32 | low);
  }

  int lane_;
  u64 rows_[Rows / 32];
};

/// Waits for the warp's copies, and hands the slot to the consumers.
FMHA_DEVICE void finish_gather(Slot slot, int lane) {
  ptx::wait_for_copies<0>();
  ptx::fence_async_proxy();
  ptx::sync_warp();
  if (lane == 0) ptx::mbarrier_arrive(slot.full());
}

}  // namespace serving
