// The tensor cores: mma.sync and wgmma. Either way, a warp adds A (16 × 16) · B (16 × 8) to each
// run of four accumulators. A product of FP8 is two such, over the low and the high byte of each
// 16-bit word.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "problem/fp8.hpp"
#include "tests/emulator/cuda/state.hpp"

namespace fmha::emulator::cuda {
namespace {

constexpr int depth = 16;
using Eight = std::array<float, 8>;
using MatrixA = std::array<std::array<float, depth>, 16>;
using MatrixB = std::array<Eight, depth>;

/// What is read from a 16-bit word.
enum class Word : std::uint8_t { fp16, bf16, low_fp8, high_fp8 };

Word whole_word(bool bf16) { return bf16 ? Word::bf16 : Word::fp16; }

Eight widen_chunk(const void* chunk, Word word) {
  std::array<u16, 8> bits{};
  std::memcpy(bits.data(), chunk, chunk_bytes);
  Eight values{};
  // Separate loops, so that each is vectorised for its type.
  for (int i = 0; i < 8 && word == Word::bf16; ++i) values[i] = widen(bits[i], DType::bf16);
  for (int i = 0; i < 8 && word == Word::fp16; ++i) values[i] = widen(bits[i], DType::fp16);
  for (int i = 0; i < 8 && word == Word::low_fp8; ++i) values[i] = unpack_fp8(bits[i]);
  for (int i = 0; i < 8 && word == Word::high_fp8; ++i) values[i] = unpack_fp8(bits[i] >> 8);
  return values;
}

/// `registers_of(lane)` points to four.
template <typename RegistersOf>
MatrixA a_from_registers(RegistersOf registers_of, Word word) {
  MatrixA a;
  for (int lane = 0; lane < warp_lanes; ++lane) {
    const Eight values = widen_chunk(registers_of(lane), word);
    for (int i = 0; i < 8; ++i) {
      a[lane / 4 + 8 * (i / 2 % 2)][8 * (i / 4) + 2 * (lane % 4) + i % 2] = values[i];
    }
  }
  return a;
}

/// `sums_of(lane)` points to four.
template <typename SumsOf>
void multiply(const MatrixA& a, const MatrixB& b, bool accumulate, SumsOf sums_of) {
  tally().matrix_flops += 2 * 16 * 8 * depth;
  for (int row = 0; row < 16; ++row) {
    Eight sums{};
    for (int k = 0; k < depth; ++k) {
      for (int column = 0; column < 8; ++column) sums[column] += a[row][k] * b[k][column];
    }
    for (int column = 0; column < 8; ++column) {
      float& sum = sums_of(row % 8 * 4 + column / 2)[row / 8 * 2 + column % 2];
      sum = accumulate ? sum + sums[column] : sums[column];
    }
  }
}

/// A matrix in shared memory as a wgmma descriptor gives it: lines of 128 bytes in groups of eight,
/// or with no swizzle, lines of 16 bytes.
class Described {
 public:
  Described(u64 descriptor, Word word)
      : start_(field(descriptor, 0)),
        leading_bytes_(field(descriptor, 16)),
        stride_bytes_(field(descriptor, 32)),
        is_swizzled_(descriptor >> 62 == 1),
        word_(word) {
    constexpr u64 fields = 0x4000'3fff'3fff'3fff;
    if ((descriptor & ~fields) != 0) {
      throw Fault(
          fmt::format("descriptor {:#x}: the only swizzle emulated is of 128 bytes", descriptor));
    }
  }

  /// Eight elements of a line, from `first` on. At its end, a line goes on in the next panel.
  [[nodiscard]] Eight read(int line, int first) const {
    const int words = is_swizzled_ ? 64 : 8;
    const u32 address = start_ + line / 8 * stride_bytes_ + line % 8 * 2 * words +
                        first / words * leading_bytes_ + first % words * 2;
    return widen_chunk(fenced_chunk(is_swizzled_ ? swizzle(address) : address), word_);
  }

 private:
  static u32 field(u64 descriptor, int bit) { return (descriptor >> bit & 0x3fff) << 4; }

  u32 start_;
  u32 leading_bytes_;
  u32 stride_bytes_;
  bool is_swizzled_;
  Word word_;
};

MatrixA a_from_shared(const Product& product, Word word) {
  const Described matrix(product.a, word);
  const int first_row = this_thread().index / warp_lanes % 4 * 16;
  MatrixA a;
  if (product.transpose_a) {
    for (int k = 0; k < depth; ++k) {
      for (int row = 0; row < 16; row += 8) {
        const Eight values = matrix.read(k, first_row + row);
        for (int i = 0; i < 8; ++i) a[row + i][k] = values[i];
      }
    }
    return a;
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < depth; k += 8) {
      std::memcpy(&a[row][k], matrix.read(first_row + row, k).data(), sizeof(Eight));
    }
  }
  return a;
}

MatrixB b_from_shared(const Product& product, Word word, int first_column) {
  const Described matrix(product.b, word);
  MatrixB b;
  if (product.transpose_b) {
    for (int k = 0; k < depth; ++k) b[k] = matrix.read(k, first_column);
    return b;
  }
  for (int column = 0; column < 8; ++column) {
    for (int k = 0; k < depth; k += 8) {
      const Eight values = matrix.read(first_column + column, k);
      for (int i = 0; i < 8; ++i) b[k + i][column] = values[i];
    }
  }
  return b;
}

/// A warp's 16 rows of its warpgroup's products. They read registers and shared memory only now.
void finish_products(Lanes<std::vector<Product>> lanes) {
  for (int lane = 1; lane < warp_lanes; ++lane) {
    const auto same = [](const Product& one, const Product& other) {
      return one.a == other.a && one.b == other.b && one.columns == other.columns;
    };
    if (!std::equal(lanes[0].begin(), lanes[0].end(), lanes[lane].begin(), lanes[lane].end(),
                    same)) {
      throw Fault(fmt::format("lanes 0 and {} started different wgmma", lane));
    }
  }
  for (std::size_t i = 0; i < lanes[0].size(); ++i) {
    const Product& product = lanes[0][i];
    const auto registers_of = [&](int lane) { return lanes[lane][i].a_registers; };
    const auto add = [&](Word word, bool accumulate) {
      const MatrixA a = product.a_registers != nullptr ? a_from_registers(registers_of, word)
                                                       : a_from_shared(product, word);
      for (int column = 0; column < product.columns; column += 8) {
        multiply(a, b_from_shared(product, word, column), accumulate,
                 [&](int lane) { return lanes[lane][i].sums + column / 2; });
      }
    };
    add(product.fp8 ? Word::low_fp8 : whole_word(product.bf16), product.accumulate);
    if (product.fp8) add(Word::high_fp8, true);
  }
}

}  // namespace

float unpack(u16 bits, bool bf16) { return widen(bits, bf16 ? DType::bf16 : DType::fp16); }
float unpack_fp8(u32 bits) { return widen_fp8(bits & 0xff); }

void mma(float* d, const u32 (&a)[4], u32 b_low, u32 b_high, bool bf16) {
  struct Operands {
    float* d;
    const u32* a;
    std::array<u32, 4> b;
    bool bf16;
  };
  collective("mma.sync", Operands{d, a, {b_low, b_high}, bf16}, [](auto lanes) {
    MatrixB b;
    for (int lane = 0; lane < warp_lanes; ++lane) {
      const Eight values = widen_chunk(lanes[lane].b.data(), whole_word(lanes[0].bf16));
      for (int i = 0; i < 4; ++i) b[8 * (i / 2) + 2 * (lane % 4) + i % 2][lane / 4] = values[i];
    }
    multiply(a_from_registers([&](int lane) { return lanes[lane].a; }, whole_word(lanes[0].bf16)),
             b, true, [&](int lane) { return lanes[lane].d; });
  });
}

void wgmma(Product product) {
  ThreadState& state = thread_state();
  if (!state.registers_fenced) throw Fault("wgmma with no wgmma.fence since the last wait");
  const std::span d(product.d, product.columns / 2);
  BusySums& busy = state.busy_sums[product.d];
  if (busy.products++ == 0) {
    busy.values.assign(d.begin(), d.end());
    poison(std::as_writable_bytes(d).data(), d.size_bytes());
  }
  if (busy.values.size() != d.size()) throw Fault("wgmma of two widths share their accumulators");
  product.sums = busy.values.data();
  state.products.start(product);
}

void wgmma_wait(int pending) {
  ThreadState& state = thread_state();
  state.registers_fenced = false;
  const auto finish = [](auto lanes) { finish_products(lanes); };
  for (const Product& done :
       collective("wgmma.wait_group", state.products.retire(pending), finish)) {
    BusySums& busy = state.busy_sums[done.d];
    if (--busy.products > 0) continue;
    if (!is_poison(std::as_bytes(std::span(done.d, busy.values.size())))) {
      throw Fault("accumulators were written before their wgmma had been waited for");
    }
    std::ranges::copy(busy.values, done.d);
  }
}

}  // namespace fmha::emulator::cuda

void ptx::wgmma_fence() { host::thread_state().registers_fenced = true; }
void ptx::wgmma_commit() { host::thread_state().products.commit(); }
