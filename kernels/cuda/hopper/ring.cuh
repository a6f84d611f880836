// Shared-memory buffers that the copy engine fills and the consumers hand back.
#pragma once

#include "hopper/config.cuh"
#include "ptx/hopper.cuh"
#include "ptx/warp.cuh"

namespace hopper {

struct Slot {
  u32 data;
  u32 barriers;

  FMHA_DEVICE u32 full() const { return barriers; }
  FMHA_DEVICE u32 empty() const { return barriers + 8; }
};

/// One side's position in a ring of `Slots` buffers.
template <int Slots, int SlotBytes>
class Ring {
 public:
  /// Stands at the first slot, after `laps` whole laps.
  FMHA_DEVICE Ring(u32 data, u32 barriers, int laps)
      : data_(data), barriers_(barriers), parity_(laps & 1) {}

  /// For one thread, before any use. `readers` is the number of warps that read a slot.
  FMHA_DEVICE void initialize(int readers) const {
    FMHA_UNROLL
    for (int index = 0; index < Slots; ++index) {
      ptx::mbarrier_init(slot(index).full(), 1);
      ptx::mbarrier_init(slot(index).empty(), readers);
    }
  }

  /// For the producer: waits until the next slot is free, and announces the bytes to come.
  FMHA_DEVICE Slot acquire(int bytes) {
    ptx::mbarrier_wait(slot(index_).empty(), parity_ ^ 1);
    ptx::mbarrier_expect(slot(index_).full(), bytes);
    return advance();
  }

  /// For a producer that announces the contents itself: waits until the next slot is free.
  FMHA_DEVICE Slot reserve() {
    ptx::mbarrier_wait(slot(index_).empty(), parity_ ^ 1);
    return advance();
  }

  /// Leaves the next slot to another producer.
  FMHA_DEVICE void skip() { advance(); }

  /// For a consumer: waits until the next slot is filled.
  FMHA_DEVICE Slot take() {
    ptx::mbarrier_wait(slot(index_).full(), parity_);
    return advance();
  }

  /// For each consumer warp, once it has read the slot.
  FMHA_DEVICE static void release(Slot slot, int lane) {
    if (lane == 0) ptx::mbarrier_arrive(slot.empty());
  }

 private:
  FMHA_DEVICE Slot slot(int index) const {
    return {data_ + index * SlotBytes, barriers_ + index * 16};
  }

  FMHA_DEVICE Slot advance() {
    const Slot current = slot(index_);
    if (++index_ == Slots) {
      index_ = 0;
      parity_ ^= 1;
    }
    return current;
  }

  u32 data_;
  u32 barriers_;
  int parity_;
  int index_ = 0;
};

/// Tiles of K and V share one ring, in the order in which they are needed: K0, K1, V0, K2, V1, …
using KvRing = Ring<plan().stages, plan().stage_bytes()>;

FMHA_DEVICE KvRing kv_ring() {
  return {ptx::shared_base() + plan().stages_offset(),
          ptx::shared_base() + plan().barriers_offset(), 0};
}

/// Each consumer's Q is a ring of one slot, so that the first need not wait for the others' rows.
using QRing = Ring<1, plan().q_bytes()>;

FMHA_DEVICE QRing q_ring(int consumer, int round) {
  return {ptx::shared_base() + consumer * plan().q_bytes(),
          ptx::shared_base() + plan().barriers_offset() + 16 * (plan().stages + consumer), round};
}

/// The address of a row's 16-byte chunk in a panel, under the 128-byte swizzle.
FMHA_DEVICE u32 swizzled(u32 panel, int row, int chunk) {
  return panel + row * panel_row_bytes + ((chunk ^ (row & 7)) << 4);
}

}  // namespace hopper
