// Inputs of the fused ops. A tolerance follows its row's largest output, so each sharp row keeps
// its outputs at one size, whatever the sizes of its inputs. The first row has the most to show,
// because it may be the only one.

#include <algorithm>
#include <cmath>

#include "problem/fused.hpp"
#include "reference/fused.hpp"
#include "reference/op_reference.hpp"
#include "reference/random.hpp"
#include "reference/rounding.hpp"

namespace fmha::reference::fused {
namespace {

using Values = std::vector<float>;
using std::int64_t;

constexpr Random seed(0x66757365);

enum class RowKind { mixed, zero, large, very_negative, small, cancelling };
constexpr int gated_kinds = 4;
constexpr int norm_kinds = 6;

/// Two normal numbers of this size still add up within the dtype. In fp16 their squares overflow
/// the dtype, and in bf16 their cubes overflow fp32.
float large_size(DType dtype) { return dtype == DType::bf16 ? 0x1p44F : 0x1p13F; }

void scale(Values& values, float factor) {
  for (float& value : values) value *= factor;
}

void make_very_negative(Values& values, DType dtype) {
  for (float& value : values) value = -(0.125F + std::abs(value) / 2) * large_size(dtype);
}

/// Gates on the activation's bend and its tail, around the exponential's overflow, and far beyond
/// on both sides. `up` undoes the activation's size.
void mix_gates(const Problem& problem, Values& gate, Values& up) {
  const std::array<float, 5> sizes{2, large_size(problem.dtype), 1, 64, 2};
  for (std::size_t i = 0; i < gate.size(); ++i) gate[i] *= sizes[i % sizes.size()];
  Values active = gate;
  activate(problem, active);
  constexpr float least_undone = 1.0F / 64;
  for (std::size_t i = 0; i < up.size(); ++i) up[i] /= std::max(std::abs(active[i]), least_undone);
}

void sharpen_gated(const Problem& problem, RowKind kind, Values& gate, Values& up) {
  if (kind == RowKind::mixed) return mix_gates(problem, gate, up);
  if (kind == RowKind::very_negative) return make_very_negative(gate, problem.dtype);
  scale(gate, kind == RowKind::large ? large_size(problem.dtype) : 0);
  scale(up, kind == RowKind::large ? 0.5F : 0);
}

/// In a mixed row of the norm, the first and last elements are this many times the others' size,
/// so that each weighs as much in the mean square as all of those. Their gamma undoes it.
float end_weight(const Problem& problem) { return std::sqrt(static_cast<float>(problem.features)); }

void sharpen_norm(const Problem& problem, RowKind kind, Values& x, Values& residual) {
  const float large = large_size(problem.dtype);
  for (Values* values : {&x, &residual}) {
    if (kind == RowKind::mixed) {
      scale(*values, large / end_weight(problem));
      values->front() = large;
      values->back() = -large;
    } else if (kind == RowKind::very_negative) {
      make_very_negative(*values, problem.dtype);
    } else if (kind == RowKind::small) {
      // The mean square is about eps, so that a wrong eps shows.
      scale(*values, std::min(static_cast<float>(std::sqrt(problem.eps / 2)), large));
    } else {
      scale(*values, kind == RowKind::zero ? 0 : large);
    }
  }
  if (kind != RowKind::cancelling) return;
  residual = x;
  scale(residual, -1);
}

void store(const Values& values, DType dtype, std::byte* tensor, int64_t row) {
  auto* const to = reinterpret_cast<std::uint16_t*>(tensor) + row * values.size();
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) to[i] = narrow(values[i], dtype);
}

}  // namespace

void generate_inputs(const Problem& problem, Pattern pattern, HostTensors tensors) {
  const bool is_norm = problem.op == OpKind::rmsnorm_residual;
  const bool is_sharp = pattern == Pattern::sharp;
  const auto normal_row = [&](std::size_t tensor, int64_t row) {
    Values values(problem.features);
    seed[static_cast<std::uint64_t>(pattern)][tensor][row].fill_normal(values);
    return values;
  };
#pragma omp parallel for schedule(guided)
  for (int64_t row = 0; row < problem.rows; ++row) {
    Values first = normal_row(0, row);
    Values second = normal_row(1, row);
    const auto kind = static_cast<RowKind>(row % (is_norm ? norm_kinds : gated_kinds));
    if (is_sharp) (is_norm ? sharpen_norm : sharpen_gated)(problem, kind, first, second);
    store(first, problem.dtype, tensors[0], row);
    store(second, problem.dtype, tensors[1], row);
  }
  if (!is_norm) return;
  Values gamma = normal_row(norm_gamma, 0);
  if (is_sharp) gamma.front() = gamma.back() = 1 / end_weight(problem);
  store(gamma, problem.dtype, tensors[norm_gamma], 0);
}

}  // namespace fmha::reference::fused
