#pragma once

#include "kernels/fused/constants.hpp"
#include "kernels/fused/operands.hpp"
#include "problem/dtype.hpp"

namespace fmha::cpu {

/// The whole op, or one kernel of its separate form.
enum class Pass { whole, first, second };

struct FusedJob {
  fused::Step step;
  DType dtype;
  fused::Index features;
  fused::Operands operands;
};

/// Computes the elements from `begin` up to `end` on this thread. For the norm, those are whole
/// rows.
void run_pass(const FusedJob& job, Pass pass, fused::Index begin, fused::Index end);

}  // namespace fmha::cpu
