// Each op in one kernel, for CUDA and HIP.

#include "gpu/activation.cuh"
#include "gpu/elementwise.cuh"
#include "gpu/norm.cuh"

namespace fmha::fused {

FMHA_KERNEL(THREADS, 1) whole(const Operands p) {
  if (step == Step::norm) return RowShare<true>(p).normalize();
  elementwise<THREADS, ROWS_PER_BLOCK, 2>(
      p.a, p.b, p.o, p.elements, [](float gate, float up) { return activation(gate) * up; });
}

}  // namespace fmha::fused
