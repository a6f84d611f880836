// Each op in two kernels, made of the fused one's parts. The intermediate is kept in an output,
// which spares the cache a third tensor.

#include "gpu/activation.cuh"
#include "gpu/elementwise.cuh"
#include "gpu/norm.cuh"

namespace fmha::fused {

FMHA_DEVICE Half* intermediate(const Operands& p) { return WRITE_RESIDUAL ? p.sum : p.o; }

FMHA_KERNEL(FIRST_THREADS, 1) first(const Operands p) {
  constexpr bool adds = step == Step::norm;
  elementwise<FIRST_THREADS, FIRST_ROWS, adds ? 2 : 1>(
      p.a, p.b, intermediate(p), p.elements,
      [](float a, float b) { return adds ? a + b : activation(a); });
}

FMHA_KERNEL(THREADS, 1) second(const Operands operands) {
  Operands p = operands;
  p.a = intermediate(p);
  if (step == Step::norm) return RowShare<false>(p).normalize();
  elementwise<THREADS, ROWS_PER_BLOCK, 2>(p.a, p.b, p.o, p.elements,
                                          [](float active, float up) { return active * up; });
}

}  // namespace fmha::fused
