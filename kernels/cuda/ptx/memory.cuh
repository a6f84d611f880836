// Loads, stores and atomics of 32-bit words. An address is aligned to the size of the whole access.
#pragma once

#include "common/types.cuh"

namespace ptx {

FMHA_DEVICE u32 to_bits(float value) { return __float_as_uint(value); }
FMHA_DEVICE float from_bits(u32 bits) { return __uint_as_float(bits); }

FMHA_DEVICE u32 load_shared(u32 address) {
  u32 word;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  return word;
}
FMHA_DEVICE void load_shared(u32 (&to)[2], u32 address) {
  asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];"
               : "=r"(to[0]), "=r"(to[1])
               : "r"(address)
               : "memory");
}
FMHA_DEVICE void load_shared(u32 (&to)[4], u32 address) {
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(address)
               : "memory");
}

FMHA_DEVICE void store_shared(u32 address, u32 word) {
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}
FMHA_DEVICE void store_shared(u32 address, u32 first, u32 second) {
  asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(address), "r"(first), "r"(second)
               : "memory");
}
FMHA_DEVICE void store_shared(u32 address, const u32 (&from)[4]) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(from[0]),
               "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}

/// For memory that nothing writes while the kernel runs.
template <typename Word>
FMHA_DEVICE Word load_input(const Word* address) {
  return __ldg(address);
}
FMHA_DEVICE void load_input(u32 (&to)[4], const char* address) {
  asm volatile("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "l"(address));
}

/// For what an earlier kernel wrote. It may come from the multiprocessor's own cache.
FMHA_DEVICE void load_global(u32 (&to)[4], const char* address) {
  asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "l"(address)
               : "memory");
}

/// Brings a word's sector into L2.
FMHA_DEVICE void prefetch(const int* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

FMHA_DEVICE void store_global(float* address, float value) {
  asm volatile("st.global.f32 [%0], %1;" ::"l"(address), "f"(value) : "memory");
}
FMHA_DEVICE void store_global(u32* address, u32 word) {
  asm volatile("st.global.b32 [%0], %1;" ::"l"(address), "r"(word) : "memory");
}
FMHA_DEVICE void store_global(char* address, const u32 (&from)[2]) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(from[0]), "r"(from[1])
               : "memory");
}
FMHA_DEVICE void store_global(char* address, const u32 (&from)[4]) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(from[0]),
               "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}

// Relaxed accesses may race with those of other blocks. Each word is atomic; nothing is ordered.

FMHA_DEVICE void load_relaxed(u32 (&to)[2], const char* address) {
  asm volatile("ld.relaxed.gpu.global.v2.b32 {%0, %1}, [%2];"
               : "=r"(to[0]), "=r"(to[1])
               : "l"(address)
               : "memory");
}
FMHA_DEVICE void load_relaxed(u32 (&to)[4], const char* address) {
  asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "l"(address)
               : "memory");
}

FMHA_DEVICE void store_relaxed(char* address, const u32 (&from)[2]) {
  asm volatile("st.relaxed.gpu.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(from[0]),
               "r"(from[1])
               : "memory");
}
FMHA_DEVICE void store_relaxed(char* address, const u32 (&from)[4]) {
  asm volatile("st.relaxed.gpu.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(from[0]),
               "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}

/// Drops a line of 128 bytes from L2, so that it is never written back. Its contents are lost.
FMHA_DEVICE void discard_line(char* address) {
  asm volatile("discard.global.L2 [%0], 128;" ::"l"(address) : "memory");
}

/// Returns the counter and adds one to it, except that `last` is followed by 0.
FMHA_DEVICE u32 take_ticket(u32* counter, u32 last) {
  u32 ticket;
  asm volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(ticket)
               : "l"(counter), "r"(last)
               : "memory");
  return ticket;
}

/// The same, and what was written before an earlier ticket can be read after this one.
FMHA_DEVICE u32 take_ordered_ticket(u32* counter, u32 last) {
  u32 ticket;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(ticket)
               : "l"(counter), "r"(last)
               : "memory");
  return ticket;
}

/// Waits until the whole GPU can see what this thread has written.
FMHA_DEVICE void fence_global() { asm volatile("fence.sc.gpu;" ::: "memory"); }

/// Adds one. Whoever reads the sum by load_acquire() can then read what was written before.
FMHA_DEVICE void count_release(u32* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}
FMHA_DEVICE u32 load_acquire(const u32* counter) {
  u32 count;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

}  // namespace ptx
