// The register-blocked matrix product behind both Q·K and P·V.
//
// Highway includes this file once for each target, and flips the guard in between.
#if defined(FMHA_CPU_MATMUL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FMHA_CPU_MATMUL_INL
#undef FMHA_CPU_MATMUL_INL
#else
#define FMHA_CPU_MATMUL_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace fmha::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats floats;
constexpr int64_t lanes = hn::MaxLanes(floats);

// The block of sums, a row of B and an element of A fill AVX2's 16 registers or the others' 32.
constexpr int block_rows = 6;
constexpr int panel_vectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr int64_t panel_width = panel_vectors * lanes;

/// C = A·B, or with `c_factors`, C = diag(c_factors)·C + A·B.
struct Product {
  const float* a;  ///< Read an element at a time, so it may be stored either way round.
  int64_t a_row_stride;
  int64_t a_depth_stride;
  const float* b;  ///< A panel of `depth` rows.
  int64_t depth;
  float* c;
  int64_t c_row_stride;
  const float* c_factors = nullptr;
};

template <int rows, int vectors>
HWY_INLINE void multiply_block(const Product& product, int64_t first_row) {
  Vector sums[rows][vectors];
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) sums[r][v] = hn::Zero(floats);
  }
  const float* a = product.a + first_row * product.a_row_stride;
  const float* b = product.b;
  for (int64_t step = 0; step < product.depth; ++step) {
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      const Vector element = hn::Set(floats, a[r * product.a_row_stride]);
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        sums[r][v] = hn::MulAdd(element, hn::Load(floats, b + v * lanes), sums[r][v]);
      }
    }
    a += product.a_depth_stride;
    b += panel_width;
  }
  // C comes in last: beside a large element, each small product on its own would be rounded away.
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) {
    float* const c = product.c + (first_row + r) * product.c_row_stride;
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      if (product.c_factors != nullptr) {
        const Vector factor = hn::Set(floats, product.c_factors[first_row + r]);
        sums[r][v] = hn::MulAdd(factor, hn::Load(floats, c + v * lanes), sums[r][v]);
      }
      hn::Store(sums[r][v], floats, c + v * lanes);
    }
  }
}

/// Takes blocks of `rows` while they fit, and leaves the rest to smaller ones.
template <int rows, int vectors>
HWY_NOINLINE void multiply_rows(const Product product, int64_t row, int64_t end_row) {
  for (; row + rows <= end_row; row += rows) multiply_block<rows, vectors>(product, row);
  if constexpr (rows > 1) {
    if (row < end_row) multiply_rows<(rows > 2 ? rows - 2 : 1), vectors>(product, row, end_row);
  }
}

/// Computes `rows` × `columns` of C, with the columns, a panel's at most, rounded up to vectors.
template <int vectors = panel_vectors>
void multiply(const Product& product, int64_t rows, int64_t columns) {
  if constexpr (vectors > 1) {
    if (columns <= (vectors - 1) * lanes) return multiply<vectors - 1>(product, rows, columns);
  }
  multiply_rows<block_rows, vectors>(product, 0, rows);
}

}  // namespace fmha::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
