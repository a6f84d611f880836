// Hopper's barriers, copy engine (TMA) and register hand-over.
#pragma once

#include "common/types.cuh"

namespace ptx {

/// True in one lane of the warp, the same one each time.
FMHA_DEVICE bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected != 0;
}

template <int Registers>
FMHA_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}
template <int Registers>
FMHA_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// Programmatic dependent launch. Once a thread of each block has said so, the next kernel may
/// start early. It must then wait for this one to end before it reads what this one writes.
FMHA_DEVICE void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
FMHA_DEVICE void wait_for_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

FMHA_DEVICE void mbarrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/// Shows initialised barriers to the copy engine.
FMHA_DEVICE void fence_mbarrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

FMHA_DEVICE void mbarrier_arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// Arrives, and keeps the phase open until copies have delivered `bytes`.
FMHA_DEVICE void mbarrier_expect(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

/// Waits for the end of the phase with this parity. On a new barrier, parity 1 has ended.
FMHA_DEVICE void mbarrier_wait(u32 barrier, int parity) {
  asm volatile(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
      "@!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

FMHA_DEVICE void prefetch_tensor_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Copies one box of the tensor to shared memory, with zeros for what lies outside the tensor.
FMHA_DEVICE void tma_load(u32 to, const TensorMap& map, Corner at, u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"(&map), "r"(at.feature), "r"(at.row), "r"(at.plane), "r"(at.batch), "r"(barrier)
      : "memory");
}

/// Copies one box from shared memory, less what lies outside the tensor.
FMHA_DEVICE void tma_store(const TensorMap& map, Corner at, u32 from) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.feature), "r"(at.row), "r"(at.plane), "r"(at.batch), "r"(from)
      : "memory");
}

/// Brings a box into L2.
FMHA_DEVICE void tma_prefetch(const TensorMap& map, Corner at) {
  asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&map),
               "r"(at.feature), "r"(at.row), "r"(at.plane), "r"(at.batch)
               : "memory");
}

// The same copies for a run of bytes. Addresses and sizes are multiples of 16.

FMHA_DEVICE void bulk_load(u32 to, const char* from, int bytes, u32 barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}
FMHA_DEVICE void bulk_store(char* to, u32 from, int bytes) {
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;" ::
          "l"(to),
      "r"(from), "r"(bytes)
      : "memory");
}
/// Adds floats to those in global memory, each atomically.
FMHA_DEVICE void bulk_add(char* to, u32 from, int bytes) {
  asm volatile(
      "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;"
      "cp.async.bulk.commit_group;" ::"l"(to),
      "r"(from), "r"(bytes)
      : "memory");
}

/// Waits until this thread's stores have been written, and orders the copy engine's accesses to
/// global memory with the thread's own.
FMHA_DEVICE void tma_store_finish() {
  asm volatile("cp.async.bulk.wait_group 0; fence.proxy.async.global;" ::: "memory");
}

/// Waits until this thread's stores have read their shared memory.
FMHA_DEVICE void tma_store_wait() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

/// Orders this thread's accesses to shared memory before those of the copy engine.
FMHA_DEVICE void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// The inverse of load_matrices().
FMHA_DEVICE void store_matrices(u32 address, const u32 (&from)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
               "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}

/// The same, with each matrix transposed.
FMHA_DEVICE void store_transposed(u32 address, const u32 (&from)[4]) {
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
      "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
      : "memory");
}

}  // namespace ptx
