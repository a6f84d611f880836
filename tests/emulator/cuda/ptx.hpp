#pragma once

// Host versions of the wrappers in kernels/cuda/ptx/, which say what each does. Kernels include
// this, so it includes no standard header.

#include "common/types.cuh"

namespace fmha::emulator::cuda {

/// One lane's part in a wgmma.
struct Product {
  float* d;
  int columns;
  const u32* a_registers;  ///< Null if A is in shared memory.
  u64 a;
  u64 b;
  bool accumulate;
  bool transpose_b;
  bool bf16;
  bool transpose_a = false;
  bool fp8 = false;
  float* sums = nullptr;  ///< Where D is kept until the wait.
};

u32 pack(float low, float high, bool bf16);
float unpack(u16 bits, bool bf16);
float unpack_fp8(u32 bits);
void mma(float* d, const u32 (&a)[4], u32 b_low, u32 b_high, bool bf16);
void wgmma(Product product);
void wgmma_wait(int pending);
void wait_for_copies(int pending);
void load_shared(u32* to, u32 address, int words);
void store_shared(u32 address, const u32* from, int words);
void load_global(void* to, const void* address, int words);
void load_relaxed(u32* to, const char* address, int words);
void store_global(char* address, const u32* from, int words);
void store_relaxed(char* address, const u32* from, int words);
void send(int rank, u32 address, const u32* from, int words, u32 barrier);

}  // namespace fmha::emulator::cuda

namespace ptx {

namespace host = fmha::emulator::cuda;

// warp.cuh

int thread_index();
int block_index();
int block_count();
u32 shared_base();
void sync_block();
void sync_warp();
void named_barrier_sync(int id, int threads);
void named_barrier_arrive(int id, int threads);
int warp_uniform(int value);
float shuffle_xor(float value, int lanes);
int shuffle(int value, int from_lane);
int warp_sum(int value);
u32 warp_or(u32 bits);
inline int highest_bit(u32 bits) { return 31 - __builtin_clz(bits); }
bool any_lane(bool condition);
inline float rounded_product(float a, float b) { return a * b; }
float exp2(float x);
float log2(float x);
float reciprocal(float x);
void load_matrices(u32 (&to)[4], u32 address);

u32 pack_fp8(const float (&four)[4]);

inline u32 pick_bytes(u32 low, u32 high, u32 picks) {
  u32 picked = 0;
  for (int i = 0; i < 4; ++i) {
    const u32 pick = picks >> 4 * i & 15;
    const u32 byte = ((pick & 4) != 0 ? high : low) >> 8 * (pick & 3) & 0xff;
    picked |= (pick < 8 ? byte : byte >= 0x80 ? 0xff : 0) << 8 * i;
  }
  return picked;
}
template <int Picks>
u32 pick_bytes(u32 word) {
  return pick_bytes(word, 0, Picks);
}

// memory.cuh

inline u32 to_bits(float value) { return __builtin_bit_cast(u32, value); }
inline float from_bits(u32 bits) { return __builtin_bit_cast(float, bits); }
u32 load_shared(u32 address);
void store_shared(u32 address, u32 word);
void store_shared(u32 address, u32 first, u32 second);
u32 take_ticket(u32* counter, u32 last);
inline u32 take_ordered_ticket(u32* counter, u32 last) { return take_ticket(counter, last); }
inline void fence_global() {}
void discard_line(char* address);
void count_release(u32* counter);
u32 load_acquire(const u32* counter);
inline void store_shared(u32 address, const u32 (&from)[4]) {
  host::store_shared(address, from, 4);
}
inline void load_input(u32 (&to)[4], const char* address) { host::load_global(to, address, 4); }
inline void load_global(u32 (&to)[4], const char* address) { host::load_global(to, address, 4); }

template <int Words>
void load_shared(u32 (&to)[Words], u32 address) {
  host::load_shared(to, address, Words);
}
template <typename Word>
Word load_input(const Word* address) {
  Word word{};
  host::load_global(&word, address, 1);
  return word;
}
inline void prefetch(const int* address) { load_input(address); }
inline void store_global(u32* address, u32 word) {
  host::store_global(reinterpret_cast<char*>(address), &word, 1);
}
inline void store_global(float* address, float value) {
  store_global(reinterpret_cast<u32*>(address), to_bits(value));
}
template <int Words>
void store_global(char* address, const u32 (&from)[Words]) {
  host::store_global(address, from, Words);
}
template <int Words>
void load_relaxed(u32 (&to)[Words], const char* address) {
  host::load_relaxed(to, address, Words);
}
template <int Words>
void store_relaxed(char* address, const u32 (&from)[Words]) {
  host::store_relaxed(address, from, Words);
}

// ampere.cuh

void copy_async(u32 to, const char* from, bool inside);
void commit_copies();
void load_transposed(u32 (&to)[4], u32 address);

template <int Pending>
void wait_for_copies() {
  host::wait_for_copies(Pending);
}

// hopper.cuh

bool elect_one();
inline void let_next_kernel_start() {}
inline void wait_for_previous_kernel() {}
void mbarrier_init(u32 barrier, int arrivals);
inline void fence_mbarrier_init() {}
void mbarrier_arrive(u32 barrier);
void mbarrier_expect(u32 barrier, int bytes);
void mbarrier_wait(u32 barrier, int parity);
inline void prefetch_tensor_map(const TensorMap& /*map*/) {}
void tma_load(u32 to, const TensorMap& map, Corner at, u32 barrier);
void tma_store(const TensorMap& map, Corner at, u32 from);
inline void tma_prefetch(const TensorMap& /*map*/, Corner /*at*/) {}
void bulk_load(u32 to, const char* from, int bytes, u32 barrier);
void bulk_store(char* to, u32 from, int bytes);
void bulk_add(char* to, u32 from, int bytes);
void tma_store_finish();
void tma_store_wait();
void fence_async_proxy();
void store_matrices(u32 address, const u32 (&from)[4]);
void store_transposed(u32 address, const u32 (&from)[4]);

template <int Registers>
void shrink_registers() {
  static_assert(Registers % 8 == 0 && Registers >= 24 && Registers <= 256);
  sync_warp();
}
template <int Registers>
void grow_registers() {
  shrink_registers<Registers>();
}

// cluster.cuh

void cluster_arrive();
void cluster_wait();

template <int Words>
void send(int rank, u32 address, const u32 (&from)[Words], u32 barrier) {
  host::send(rank, address, from, Words, barrier);
}

// wgmma.cuh

void wgmma_fence();
void wgmma_commit();
inline void pin(float& /*value*/) {}
inline void pin(u32& /*value*/) {}

template <int Pending>
void wgmma_wait() {
  host::wgmma_wait(Pending);
}

}  // namespace ptx

// The rest is for kernels alone, whose options define their 16-bit type.
#ifdef BF16

extern "C" float fabsf(float) noexcept;
extern "C" float fmaxf(float, float) noexcept;
extern "C" float fminf(float, float) noexcept;
extern "C" float fmaf(float, float, float) noexcept;

namespace ptx {

inline u32 pack(float low, float high) { return host::pack(low, high, BF16); }
inline float unpack(u32 pair, int half) { return host::unpack(pair >> 16 * half, BF16); }
inline u32 pack_output(float low, float high) { return host::pack(low, high, BF16 || FP8_Q); }
inline u32 multiply_pairs(u32 a, u32 b) {
  return pack(unpack(a, 0) * unpack(b, 0), unpack(a, 1) * unpack(b, 1));
}

/// A GPU from sm_89 on also converts an FP8 cache for fp16 queries. Here that goes as on sm_80, so
/// that every way is tested.
constexpr bool converts_fp8 = FP8_Q;
inline u32 convert_fp8(u32 word, int half) {
  return pack(host::unpack_fp8(word >> 16 * half), host::unpack_fp8(word >> (16 * half + 8)));
}

inline void mma(float* d, const u32 (&a)[4], u32 b_low, u32 b_high) {
  host::mma(d, a, b_low, b_high, BF16);
}

template <bool Accumulate, bool TransposeB, bool TransposeA = false, int Elements>
void wgmma(float (&d)[Elements], u64 a, u64 b) {
  host::wgmma({d, 2 * Elements, nullptr, a, b, Accumulate, TransposeB, BF16, TransposeA});
}
template <bool Accumulate, bool TransposeB, int Elements>
void wgmma(float (&d)[Elements], const u32 (&a)[4], u64 b) {
  host::wgmma({d, 2 * Elements, a, 0, b, Accumulate, TransposeB, BF16});
}
template <bool Accumulate, int Elements>
void wgmma_fp8(float (&d)[Elements], u64 a, u64 b) {
  host::wgmma(
      {.d = d, .columns = 2 * Elements, .a = a, .b = b, .accumulate = Accumulate, .fp8 = true});
}
template <bool Accumulate, int Elements>
void wgmma_fp8(float (&d)[Elements], const u32 (&a)[4], u64 b) {
  host::wgmma({.d = d,
               .columns = 2 * Elements,
               .a_registers = a,
               .b = b,
               .accumulate = Accumulate,
               .fp8 = true});
}

}  // namespace ptx

#endif
