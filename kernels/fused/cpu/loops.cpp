#include "kernels/fused/cpu/loops.hpp"

#include <algorithm>
#include <cmath>

#include "device/cpu/simd_targets.hpp"

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fused/cpu/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/convert_inl.hpp"
#include "kernels/cpu/softmax_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fmha::cpu::HWY_NAMESPACE {
namespace {

using fused::Half;
using fused::Index;
using fused::Step;

HWY_INLINE Vector splat(float value) { return hn::Set(floats, value); }

/// Reads and writes one vector of a tensor, or the `count` elements that are left of it.
template <typename Element>
struct Window {
  Index at;
  Index count;

  HWY_INLINE Vector load(const Half* tensor) const {
    const hn::Rebind<Element, Floats> elements;
    const auto* const from = reinterpret_cast<const Element*>(tensor + at);
    if (HWY_LIKELY(count == lanes)) return hn::PromoteTo(floats, hn::LoadU(elements, from));
    Element padded[lanes] = {};
    std::copy_n(from, count, padded);
    return hn::PromoteTo(floats, hn::LoadU(elements, padded));
  }

  HWY_INLINE void store(Vector value, Half* tensor) const {
    auto* const to = reinterpret_cast<Element*>(tensor + at);
    float wide[lanes];
    hn::StoreU(value, floats, wide);
    if (HWY_LIKELY(count == lanes)) return narrow_vector(floats, wide, 1, to);
    Element padded[lanes];
    narrow_vector(floats, wide, 1, padded);
    std::copy_n(padded, count, to);
  }
};

template <typename Element, typename Work>
HWY_INLINE void for_each_window(Index begin, Index end, const Work& work) {
  for (; begin < end; begin += lanes) {
    work(Window<Element>{begin, std::min<Index>(lanes, end - begin)});
  }
}

/// 1 / (1 + 2^-t)
HWY_INLINE Vector logistic(Vector t) {
  const Vector small = power_of_two(hn::Neg(hn::Abs(t)));
  return hn::Div(hn::IfThenElse(hn::Lt(t, splat(0)), small, splat(1)), hn::Add(splat(1), small));
}

HWY_INLINE Vector normal_cdf(Vector x) {
  const Vector r = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(fused::tail_slope), splat(1)));
  Vector exponent = splat(0);
  constexpr fused::TailPolynomial polynomial;
#pragma GCC unroll 8
  for (const float c : polynomial.coefficients) exponent = hn::MulAdd(exponent, r, splat(c));
  exponent = hn::MulAdd(hn::Mul(x, x), splat(-fused::log2_e / 2), exponent);
  const Vector tail = hn::Mul(r, power_of_two(exponent));
  return hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
}

HWY_INLINE Vector activation(Step step, Vector x) {
  if (step == Step::gelu_erf) return hn::Mul(x, normal_cdf(x));
  const Vector slope = step == Step::silu ? splat(fused::log2_e)
                                          : hn::MulAdd(hn::Mul(x, x), splat(fused::gelu_cubic),
                                                       splat(fused::gelu_linear));
  return hn::Mul(x, logistic(hn::Mul(x, slope)));
}

/// The separate form keeps the activation in `o`.
template <typename Element>
void gate(Step step, fused::Operands p, Pass pass, Index begin, Index end) {
  for_each_window<Element>(begin, end, [&](Window<Element> window) HWY_ATTR {
    const Vector active =
        pass == Pass::second ? window.load(p.o) : activation(step, window.load(p.a));
    window.store(pass == Pass::first ? active : hn::Mul(active, window.load(p.b)), p.o);
  });
}

/// The row is read twice, the second time from the core's own cache. The separate form keeps the
/// sum in `sum` if that is wanted, and else in `o`.
template <typename Element>
void normalize(fused::Operands p, Pass pass, Index begin, Index end) {
  Half* const kept = p.sum != nullptr ? p.sum : p.o;
  const auto sum_at = [&](Window<Element> window) HWY_ATTR {
    return pass == Pass::second ? window.load(kept) : hn::Add(window.load(p.a), window.load(p.b));
  };
  if (pass == Pass::first) {
    return for_each_window<Element>(
        begin, end, [&](Window<Element> window) HWY_ATTR { window.store(sum_at(window), kept); });
  }
  Vector squares = splat(0);
  for_each_window<Element>(begin, end, [&](Window<Element> window) HWY_ATTR {
    const Vector sum = sum_at(window);
    if (pass == Pass::whole && p.sum != nullptr) window.store(sum, p.sum);
    squares = hn::MulAdd(sum, sum, squares);
  });
  const float mean = hn::GetLane(hn::SumOfLanes(floats, squares)) / static_cast<float>(end - begin);
  const Vector factor = splat(1 / std::sqrt(mean + p.eps));
  for_each_window<Element>(begin, end, [&](Window<Element> window) HWY_ATTR {
    const Vector gamma = Window<Element>{window.at - begin, window.count}.load(p.gamma);
    window.store(hn::Mul(hn::Mul(sum_at(window), factor), gamma), p.o);
  });
}

template <typename Element>
HWY_FLATTEN void run_as(const FusedJob& job, Pass pass, Index begin, Index end) {
  if (job.step != Step::norm) return gate<Element>(job.step, job.operands, pass, begin, end);
  for (; begin < end; begin += job.features) {
    normalize<Element>(job.operands, pass, begin, begin + job.features);
  }
}

void run_elements(const FusedJob& job, Pass pass, Index begin, Index end) {
  if (job.dtype == DType::bf16) return run_as<hwy::bfloat16_t>(job, pass, begin, end);
  run_as<hwy::float16_t>(job, pass, begin, end);
}

}  // namespace
}  // namespace fmha::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fmha::cpu {

HWY_EXPORT(run_elements);

void run_pass(const FusedJob& job, Pass pass, fused::Index begin, fused::Index end) {
  HWY_DYNAMIC_DISPATCH(run_elements)(job, pass, begin, end);
}

}  // namespace fmha::cpu
#endif
