// Shared-memory buffers that the copy engine fills and the consumers hand back.
#pragma once

#include "hopper/sizes.cuh"
#include "ptx/hopper.cuh"
#include "ptx/warp.cuh"

namespace hopper {

struct Slot {
  u32 data;
  u32 barriers;

  FMHA_DEVICE u32 full() const { return barriers; }
  FMHA_DEVICE u32 empty() const { return barriers + 8; }
  FMHA_DEVICE u32 relayed() const { return barriers + 16; }
};

/// One side's position in a ring of `Slots` buffers. With `Relays`, so many warps work on each full
/// slot before the consumers get it. With a `Cut`, each buffer is two slots, the second so many
/// bytes in.
template <int Slots, int SlotBytes, int Relays = 0, int Cut = 0>
class Ring {
 public:
  /// Stands where it would after `uses` slots.
  FMHA_DEVICE Ring(u32 data, u32 barriers, u32 uses)
      : data_(data), barriers_(barriers), parity_(uses / Slots % 2), index_(uses % Slots) {}

  /// For one thread, before any use, with the number of warps that read and that fill a slot.
  FMHA_DEVICE void initialize(int readers, int writers = 1) const {
    FMHA_UNROLL
    for (int index = 0; index < Slots; ++index) {
      ptx::mbarrier_init(slot(index).full(), writers);
      ptx::mbarrier_init(slot(index).empty(), readers);
      if constexpr (Relays > 0) ptx::mbarrier_init(slot(index).relayed(), Relays);
    }
  }

  /// For the producer: waits until the next slot is free, and announces the bytes to come.
  FMHA_DEVICE Slot acquire(int bytes) {
    const Slot reserved = reserve();
    ptx::mbarrier_expect(reserved.full(), bytes);
    return reserved;
  }

  /// For a producer that announces the contents itself: waits until the next slot is free.
  FMHA_DEVICE Slot reserve() {
    ptx::mbarrier_wait(slot(index_).empty(), parity_ ^ 1);
    return advance();
  }

  /// Passes the next slot, whatever its state.
  FMHA_DEVICE Slot skip() { return advance(); }

  /// For a relay: waits until the next slot is filled.
  FMHA_DEVICE Slot intercept() {
    ptx::mbarrier_wait(slot(index_).full(), parity_);
    return advance();
  }

  /// For a consumer: waits until the next slot is ready.
  FMHA_DEVICE Slot take() {
    ptx::mbarrier_wait(Relays > 0 ? slot(index_).relayed() : slot(index_).full(), parity_);
    return advance();
  }

  /// For each consumer warp, once it has read the slot.
  FMHA_DEVICE static void release(Slot slot, int lane) {
    if (lane == 0) ptx::mbarrier_arrive(slot.empty());
  }

 private:
  FMHA_DEVICE Slot slot(int index) const {
    const int offset = Cut > 0 ? index / 2 * SlotBytes + index % 2 * Cut : index * SlotBytes;
    return {data_ + offset, barriers_ + index * barrier_bytes(Relays > 0)};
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
  int index_;
};

}  // namespace hopper
