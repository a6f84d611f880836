#include "device/cpu/vector_loops.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cfloat>
#include <cmath>

#include "device/cpu/simd_targets.hpp"
#include "problem/half.hpp"

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/vector_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fmha::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

int64_t target() { return HWY_TARGET; }

std::uint32_t checksum(const std::uint32_t* words, std::size_t count) {
  std::uint32_t sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) {
    // Each step can be undone, so different words at one place give different terms.
    std::uint32_t x = words[i] + static_cast<std::uint32_t>(i) * 0x9e3779b9;
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    sum += x ^ x >> 16;
  }
  return sum;
}

template <DType dtype>
HWY_INLINE float element(const void* data, int64_t offset) {
  if constexpr (dtype == DType::fp32) return static_cast<const float*>(data)[offset];
  return widen(static_cast<const std::uint16_t*>(data)[offset], dtype);
}

/// Compares the elements from `first` up to `end`, and says whether any is wrong.
template <DType dtype>
HWY_INLINE bool any_wrong(const Comparison& comparison, int64_t first, int64_t end, float tolerance,
                          float& max_error) {
  // With an infinite tolerance the expected values were never computed, and may hold anything.
  const bool has_expected = !std::isinf(tolerance);
  // Read as integers, magnitudes keep their order and NaN is above infinity.
  constexpr auto largest_finite = std::bit_cast<std::int32_t>(FLT_MAX);
  std::int32_t worst = 0;
  std::int32_t worst_finite = 0;
  for (int64_t i = first; i < end; ++i) {
    const float expected = comparison.expected[i];
    const float actual = element<dtype>(comparison.actual, i);
    if (dtype == DType::fp32 && actual == -INFINITY && (!has_expected || expected == actual)) {
      continue;
    }
    const float error = actual - (has_expected ? expected : 0);
    const std::int32_t size = std::bit_cast<std::int32_t>(error) & 0x7fffffff;
    worst = std::max(worst, size);
    worst_finite = std::max(worst_finite, size & -(size <= largest_finite));
  }
  if (has_expected) max_error = std::max(max_error, std::bit_cast<float>(worst_finite));
  return !(std::bit_cast<float>(worst) <= std::min(tolerance, FLT_MAX));
}

template <DType dtype>
Difference compare_as(const Comparison& comparison, int64_t first_row, int64_t end_row) {
  std::optional<int64_t> first_wrong;
  float max_error = 0;
  for (int64_t row = first_row; row < end_row; ++row) {
    const float tolerance = comparison.tolerance[row];
    const int64_t end = (row + 1) * comparison.row_length;
    int64_t i = row * comparison.row_length;
    if (any_wrong<dtype>(comparison, i, end, tolerance, max_error) && !first_wrong) {
      while (!any_wrong<dtype>(comparison, i, i + 1, tolerance, max_error)) ++i;
      first_wrong = i;
    }
  }
  return {first_wrong, max_error};
}

Difference compare(const Comparison& comparison, int64_t first_row, int64_t end_row) {
  switch (comparison.dtype) {
    case DType::fp16:
      return compare_as<DType::fp16>(comparison, first_row, end_row);
    case DType::bf16:
      return compare_as<DType::bf16>(comparison, first_row, end_row);
    default:
      return compare_as<DType::fp32>(comparison, first_row, end_row);
  }
}

int64_t multiply_adds() {
  // Enough independent chains to hide the latency, and few enough to stay in registers.
  constexpr int chains = HWY_ARCH_ARM || HWY_TARGET == HWY_AVX3 ? 24 : 12;
  constexpr int64_t steps = 6'000'000 / chains;
  const hn::ScalableTag<float> tag;
  // Volatile, so that the compiler can neither work out the result nor drop it.
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(tag, opaque);
  hn::Vec<decltype(tag)> sums[chains];
  for (auto& sum : sums) sum = hn::Set(tag, opaque);
  for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const auto& sum : sums) opaque = hn::GetLane(hn::SumOfLanes(tag, sum));
  return 2 * steps * chains * static_cast<int64_t>(hn::Lanes(tag));
}

}  // namespace
}  // namespace fmha::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fmha::cpu {

HWY_EXPORT(target);
HWY_EXPORT(checksum);
HWY_EXPORT(compare);
HWY_EXPORT(multiply_adds);

std::string simd_target() {
  const std::int64_t target = HWY_DYNAMIC_DISPATCH(target)();
  if (target == HWY_AVX3) return "avx512";
  std::string name = hwy::TargetName(target);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

std::uint32_t checksum_words(std::span<const std::uint32_t> words) {
  return HWY_DYNAMIC_DISPATCH(checksum)(words.data(), words.size());
}

Difference compare_rows(const Comparison& comparison, std::int64_t first_row,
                        std::int64_t end_row) {
  return HWY_DYNAMIC_DISPATCH(compare)(comparison, first_row, end_row);
}

std::int64_t run_multiply_adds() { return HWY_DYNAMIC_DISPATCH(multiply_adds)(); }

}  // namespace fmha::cpu
#endif
