// The fused ops in double precision, a row at a time.
//
// Their unfused form rounds an intermediate (the activation, or the sum) to the dtype, and both
// forms round the output. A row's tolerance is twice the most that these two roundings can do to
// an element of the row: each is taken as a whole ulp, where it is half of one at worst.

#include "reference/fused.hpp"

#include <Eigen/Core>
#include <cfloat>
#include <numbers>

#include "problem/fused.hpp"
#include "problem/half.hpp"
#include "reference/op_reference.hpp"
#include "reference/rounding.hpp"

namespace fmha::reference::fused {
namespace {

using Row = Eigen::ArrayXd;
using Floats = Eigen::Map<Eigen::ArrayXf>;
using std::int64_t;

/// GELU's tanh form is written with the logistic function, (1 + tanh u) / 2 = 1 / (1 + e^-2u),
/// which does not cancel where the gate is negative.
Row activation(const Problem& problem, const Row& x) {
  if (problem.op == OpKind::geglu && problem.gelu == Gelu::erf) {
    return x.unaryExpr([](double v) { return v * std::erfc(-v / std::numbers::sqrt2) / 2; });
  }
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  const Row logit = problem.op == OpKind::swiglu ? x : Row(slope * (x + 0.044715 * x.cube()));
  // Past this the result is 0 as a float, and subnormal doubles are slow.
  constexpr double largest_exponent = 500;
  return x / (1 + (-logit).min(largest_exponent).max(-largest_exponent).exp());
}

class Computation {
 public:
  Computation(const Problem& problem, HostTensors tensors, std::span<const Expected> expected)
      : problem_(problem), tensors_(tensors), expected_(expected) {}

  void compute(int64_t row) const {
    problem_.op == OpKind::rmsnorm_residual ? normalize(row) : gate(row);
  }

 private:
  void gate(int64_t row) const {
    const Row gate = input(gated_gate, row);
    const Row up = input(gated_up, row);
    const Row active = activation(problem_, gate);
    // In single precision, the gate's factor underflows below FLT_MIN.
    expect(0, row, active * up, (ulps(active) + FLT_MIN * gate.abs()) * up.abs());
  }

  void normalize(int64_t row) const {
    const Row sum = input(norm_x, row) + input(norm_residual, row);
    const Row rounding = ulps(sum);
    const double mean_square = sum.square().mean() + problem_.eps;
    const Row factor = input(norm_gamma, 0) / std::sqrt(mean_square);
    // Rounding the sums also moves their root mean square, by this share at most.
    const double drift = (sum.abs() * rounding).mean() / mean_square;
    expect(0, row, sum * factor, (rounding + drift * sum.abs()) * factor.abs());
    if (problem_.write_residual) expect(1, row, sum, Row::Zero(sum.size()));
  }

  [[nodiscard]] Row input(std::size_t tensor, int64_t row) const {
    const auto* const bits =
        reinterpret_cast<const std::uint16_t*>(tensors_[tensor]) + row * problem_.features;
    Row values(problem_.features);
    for (int64_t i = 0; i < values.size(); ++i) values[i] = widen(bits[i], problem_.dtype);
    return values;
  }

  [[nodiscard]] Row ulps(Row values) const {
    for (double& value : values) value = ulp_at(static_cast<float>(value), problem_.dtype);
    return values;
  }

  /// `carried` is the error that each element may bring from the intermediate.
  void expect(std::size_t output, int64_t row, const Row& values, const Row& carried) const {
    const Expected& to = expected_[output];
    Floats(to.values + row * values.size(), values.size()) = values.cast<float>();
    to.tolerance[row] = static_cast<float>((carried + ulps(values)).maxCoeff());
  }

  const Problem& problem_;
  HostTensors tensors_;
  std::span<const Expected> expected_;
};

void compute_rows(const Problem& problem, HostTensors tensors, std::span<const Expected> expected,
                  std::span<const int64_t> rows, const std::stop_token& stop) {
  const Computation computation(problem, tensors, expected);
#pragma omp parallel for schedule(guided)
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (!stop.stop_requested()) computation.compute(rows[i]);
  }
}

/// A row takes no longer to compute than to compare, so a sample leaves none out.
std::vector<int64_t> every_row(const Problem& problem) {
  std::vector<int64_t> rows(problem.rows);
  for (int64_t row = 0; row < problem.rows; ++row) rows[row] = row;
  return rows;
}

void compute_all(const Problem& problem, HostTensors tensors, std::span<const Expected> expected,
                 const std::stop_token& stop) {
  compute_rows(problem, tensors, expected, every_row(problem), stop);
}

}  // namespace

void activate(const Problem& problem, std::span<float> gates) {
  Floats values(gates.data(), std::ssize(gates));
  values = activation(problem, values.cast<double>()).cast<float>();
}

const OpReference op{generate_inputs, every_row, compute_all, compute_rows};

}  // namespace fmha::reference::fused
