// The rings that bring Q, K and V to the forward pass.
#pragma once

#include "hopper/config.cuh"
#include "hopper/panels.cuh"
#include "hopper/ring.cuh"

namespace hopper {

/// Tiles of K and V share one ring, in the order in which they are needed: K0, K1, V0, K2, V1, …
using KvRing = Ring<plan().slots(), plan().stage_bytes(), fp8_kv ? plan().relay_warps() : 0,
                    plan().second_slot_offset()>;

FMHA_DEVICE KvRing kv_ring() {
  return {ptx::shared_base() + plan().stages_offset(),
          ptx::shared_base() + plan().barriers_offset(), 0};
}

/// Each consumer's Q is a ring of one slot, so that the first need not wait for the others' rows.
using QRing = Ring<1, plan().q_bytes()>;

FMHA_DEVICE QRing q_ring(int consumer, u32 round) {
  return {ptx::shared_base() + consumer * plan().q_bytes(),
          ptx::shared_base() + plan().q_barriers_offset() + consumer * barrier_bytes(false), round};
}

/// Where a consumer warp stages its output.
FMHA_DEVICE u32 staging_of(int warp) {
  constexpr int panel_bytes = warp_rows * panel_row_bytes;
  return ptx::shared_base() + plan().o_offset() + warp * plan().staged_panels() * panel_bytes;
}

}  // namespace hopper
