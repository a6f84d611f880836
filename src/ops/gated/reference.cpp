#include <cfloat>
#include <numbers>

#include "ops/rowwise.hpp"

namespace fmha::reference {
namespace {

/// GELU's tanh form is written with the logistic function, (1 + tanh u) / 2 = 1 / (1 + e^-2u),
/// which does not cancel where the gate is negative.
Values activation(const Problem& problem, const Values& x) {
  if (problem.op == OpKind::geglu && problem.gelu == Gelu::erf) {
    return x.unaryExpr([](double v) { return v * std::erfc(-v / std::numbers::sqrt2) / 2; });
  }
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  const Values logit = problem.op == OpKind::swiglu ? x : Values(slope * (x + 0.044715 * x.cube()));
  // Past this the result is 0 as a float, and subnormal doubles are slow.
  constexpr double largest_exponent = 500;
  return x / (1 + (-logit).min(largest_exponent).max(-largest_exponent).exp());
}

void compute(const Rowwise& rows, std::int64_t row) {
  const Values gate = rows.load(gated_gate, row);
  const Values up = rows.load(gated_up, row);
  const Values active = activation(rows.problem, gate);
  // In single precision, the gate's factor underflows below FLT_MIN.
  rows.expect(0, row, active * up, (rows.ulps(active) + FLT_MIN * gate.abs()) * up.abs());
}

void sharpen(const Rowwise& rows, std::int64_t row, Values& gate, Values& up) {
  enum Kind { mixed, zero, large, very_negative, kinds };
  if (row % kinds == mixed) {
    // Gates on the activation's bend and its tail, around the exponential's overflow, and far
    // beyond on both sides. `up` undoes the activation's size.
    const std::array<double, 5> sizes{2, rows.large(), 1, 64, 2};
    for (Eigen::Index i = 0; i < gate.size(); ++i) gate[i] *= sizes[i % sizes.size()];
    up /= activation(rows.problem, gate).abs().max(1.0 / 64);
  } else if (row % kinds == very_negative) {
    gate = rows.very_negative(gate);
  } else {
    gate *= row % kinds == large ? rows.large() : 0;
    up *= row % kinds == large ? 0.5 : 0;
  }
}

/// Values with a mean, an `up` that is large, and an outlier in either input.
void make_extreme(const Rowwise& rows, double size, std::int64_t row, Values& gate, Values& up) {
  const int kind = extreme_kind(row, rows.problem.rows, rows.seed);
  if (kind == 0) gate = (1 + gate / 8) * std::sqrt(size);
  if (kind == 1) gate /= std::sqrt(size);
  if (kind <= 2) up = (1 + up / 8) * (kind == 0 ? std::sqrt(size) : size);
  if (kind == 3) gate = rows.with_outlier(gate, size);
  if (kind == 4) up = rows.with_outlier(up, size);
}

void generate(const Rowwise& rows, Pattern pattern, std::int64_t row) {
  Values gate = rows.normal(pattern, gated_gate, row);
  Values up = rows.normal(pattern, gated_up, row);
  if (pattern == Pattern::sharp) sharpen(rows, row, gate, up);
  if (pattern >= Pattern::extreme) make_extreme(rows, rows.extreme_size(pattern), row, gate, up);
  rows.store(gated_gate, row, gate);
  rows.store(gated_up, row, up);
}

using Gated = RowwiseReference<generate, compute>;

}  // namespace
}  // namespace fmha::reference

const fmha::OpReference fmha::swiglu_reference = reference::Gated::op;
const fmha::OpReference fmha::geglu_reference = reference::Gated::op;
