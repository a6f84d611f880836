#pragma once

#include "gpu/pack.cuh"

namespace fmha::fused {

/// Shuffles stay within 32 lanes, which is a warp, or half of a wave of 64.
constexpr int group_lanes = 32;

/// Adds `Count` slots of shared memory, `Stride` apart, in pairs. Written as a loop over an array,
/// this is not unrolled for many slots, and the array goes to slow local memory.
template <int Count, int Stride = 1>
FMHA_DEVICE float sum_of_slots(int first) {
  if constexpr (Count <= 1) {
    return isa::shared_float(first);
  } else {
    return sum_of_slots<Count / 2, 2 * Stride>(first) +
           sum_of_slots<Count / 2, 2 * Stride>(first + Stride);
  }
}

/// The sum over the `Lanes` threads that share a row.
template <int Lanes>
FMHA_DEVICE float sum_over_row(float value) {
  FMHA_UNROLL
  for (int lanes = group_lanes / 2; lanes > 0; lanes /= 2) value += isa::shuffle_xor(value, lanes);
  constexpr int groups = Lanes / group_lanes;
  if (groups == 1) return value;

  const unsigned thread = isa::thread_index();
  if (thread % group_lanes == 0) isa::shared_float(thread / group_lanes) = value;
  isa::sync_block();
  return sum_of_slots<groups>(Lanes == THREADS ? 0 : thread / Lanes * groups);
}

/// A thread's share of a row of o = rmsnorm(a + b) · gamma. Without `Adds`, `b` is not read, and
/// `o` may be `a`.
template <bool Adds>
class RowShare {
  /// Every row must start on a whole vector.
  static constexpr int widest = FEATURES & -FEATURES;
  static constexpr int vector = VECTOR < widest ? VECTOR : widest;
  static constexpr int lanes = THREADS / ROWS_PER_BLOCK;
  static constexpr int stride = lanes * vector;
  static constexpr int steps = (FEATURES + stride - 1) / stride;
  static constexpr bool fits_registers = steps * (vector + 1) <= (THREADS > 512 ? 27 : 72);

  using Bits = Pack<vector>;
  using Values = Floats<vector>;

 public:
  FMHA_DEVICE explicit RowShare(const Operands& operands) : p_(operands) {
    const unsigned thread = isa::thread_index();
    const Index row = Index{isa::block_index()} * ROWS_PER_BLOCK + thread / lanes;
    column_ = thread % lanes * vector;
    start_ = row * FEATURES + column_;
    has_row_ = ROWS_PER_BLOCK == 1 || row * FEATURES < p_.elements;
  }

  FMHA_DEVICE void normalize() const {
    if constexpr (fits_registers) {
      read_once();
    } else {
      read_twice();
    }
  }

 private:
  /// Gamma is loaded with the rest, so that a short launch waits for memory only once.
  FMHA_DEVICE void read_once() const {
    Values sums[steps];
    Bits gammas[steps];
    float squares = 0;
    FMHA_UNROLL
    for (int i = 0; i < steps; ++i) {
      sums[i] = sum_at(i);
      gammas[i] = load(p_.gamma + column_, i);
    }
    FMHA_UNROLL
    for (int i = 0; i < steps; ++i) squares += square(sums[i]);
    const float factor = factor_for(squares);
    FMHA_UNROLL
    for (int i = 0; i < steps; ++i) write(i, sums[i], gammas[i], factor);
  }

  FMHA_DEVICE void read_twice() const {
    float squares = 0;
    for (int i = 0; i < steps; ++i) squares += square(sum_at(i));
    const float factor = factor_for(squares);
    for (int i = 0; i < steps; ++i) write(i, sum_at(i), load(p_.gamma + column_, i), factor);
  }

  FMHA_DEVICE bool is_inside(int i) const {
    return has_row_ && (i < FEATURES / stride || column_ + i * stride < FEATURES);
  }

  FMHA_DEVICE Bits load(const Half* first, int i) const {
    Bits bits{};
    if (is_inside(i)) bits = Bits::load(first + i * stride);
    return bits;
  }

  FMHA_DEVICE Values sum_at(int i) const {
    const Bits a = load(p_.a + start_, i);
    if (!Adds) return a.widen();
    const Bits b = load(p_.b + start_, i);
    return zip(a.widen(), b.widen(), [](float x, float residual) { return x + residual; });
  }

  static FMHA_DEVICE float square(const Values& values) {
    float total = 0;
    FMHA_UNROLL
    for (int i = 0; i < vector; ++i) total += values.at[i] * values.at[i];
    return total;
  }

  FMHA_DEVICE float factor_for(float squares) const {
    return isa::reciprocal_root(sum_over_row<lanes>(squares) * (1.0F / FEATURES) + p_.eps);
  }

  FMHA_DEVICE void write(int i, const Values& sum, const Bits& gamma, float factor) const {
    if (!is_inside(i)) return;
    const auto scale = [factor](float value, float weight) { return value * factor * weight; };
    store(p_.o + start_ + i * stride, zip(sum, gamma.widen(), scale));
    if (Adds && WRITE_RESIDUAL) store(p_.sum + start_ + i * stride, sum);
  }

  Operands p_;
  int column_;
  Index start_;
  bool has_row_;
};

}  // namespace fmha::fused
