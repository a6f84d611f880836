#pragma once

// The emulator's versions of the wrappers in kernels/fused/gpu/isa/. Kernels include this, so it
// includes no standard header.

#define FMHA_DEVICE inline
#define FMHA_UNROLL

namespace isa {

int thread_index();
int block_index();
void sync_block();
float& shared_float(int slot);
float shuffle_xor(float value, int lanes);
float exp2(float x);
float reciprocal(float x);
float reciprocal_root(float x);

namespace host {
void load(void* to, const void* from, unsigned bytes);
void store(void* to, const void* from, unsigned bytes);
float widen(unsigned short bits, bool bf16);
unsigned narrow(float value, bool bf16);
}  // namespace host

template <typename Bits>
Bits load(const void* from) {
  Bits bits;
  host::load(&bits, from, sizeof(bits));
  return bits;
}

template <typename Bits>
void store(void* to, Bits bits) {
  host::store(to, &bits, sizeof(bits));
}

// For kernels alone, whose options define their 16-bit type.
#ifdef BF16
inline void widen(unsigned pair, float& low, float& high) {
  low = host::widen(pair, BF16);
  high = host::widen(pair >> 16, BF16);
}

inline unsigned narrow(float low, float high) {
  return host::narrow(low, BF16) | host::narrow(high, BF16) << 16;
}
#endif

}  // namespace isa
