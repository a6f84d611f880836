// Clusters of blocks, which write to each other's shared memory, from sm_90 on.
#pragma once

#include "common/types.cuh"

namespace ptx {

/// Every thread of the cluster arrives, and later waits until all have. Of what they wrote before,
/// this orders only what fence_mbarrier_init() shows.
FMHA_DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
FMHA_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// Starts a write to the shared memory of the cluster's block `rank`. Its bytes count towards that
/// block's `barrier`, as those of a copy do.
FMHA_DEVICE void send(int rank, u32 address, const u32 (&from)[2], u32 barrier) {
  asm volatile(
      "{ .reg .u32 to, barrier; mapa.shared::cluster.u32 to, %1, %0;"
      "mapa.shared::cluster.u32 barrier, %2, %0;"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [to], {%3, %4}, [barrier]; }" ::
          "r"(rank),
      "r"(address), "r"(barrier), "r"(from[0]), "r"(from[1])
      : "memory");
}
FMHA_DEVICE void send(int rank, u32 address, const u32 (&from)[4], u32 barrier) {
  asm volatile(
      "{ .reg .u32 to, barrier; mapa.shared::cluster.u32 to, %1, %0;"
      "mapa.shared::cluster.u32 barrier, %2, %0;"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [to], {%3, %4, %5, %6}, "
      "[barrier]; }" ::"r"(rank),
      "r"(address), "r"(barrier), "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
      : "memory");
}

}  // namespace ptx
