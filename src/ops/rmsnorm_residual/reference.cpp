#include "ops/rowwise.hpp"

namespace fmha::reference {
namespace {

void compute(const Rowwise& rows, std::int64_t row) {
  const Values sum = rows.load(norm_x, row) + rows.load(norm_residual, row);
  const Values rounding = rows.ulps(sum);
  const double mean_square = sum.square().mean() + rows.problem.eps;
  const Values factor = rows.load(norm_gamma, 0) / std::sqrt(mean_square);
  // Rounding the sums also moves their root mean square, by this share at most.
  const double drift = (sum.abs() * rounding).mean() / mean_square;
  rows.expect(0, row, sum * factor, (rounding + drift * sum.abs()) * factor.abs());
  if (rows.problem.write_residual) rows.expect(1, row, sum, Values::Zero(sum.size()));
}

enum Kind { mixed, zero, large, very_negative, small, cancelling, kinds };

/// In a mixed row the first and last elements are this many times the others' size, so that each
/// weighs as much in the mean square as all of those. Their gamma undoes it.
double end_weight(const Problem& problem) { return std::sqrt(problem.features); }

Values sharpened(const Rowwise& rows, std::int64_t kind, Values values) {
  if (kind == very_negative) return rows.very_negative(values);
  // The mean square is about eps, so that a wrong eps shows.
  if (kind == small) return values * std::min(std::sqrt(rows.problem.eps / 2), rows.large());
  if (kind != mixed) return values * (kind == zero ? 0 : rows.large());
  values *= rows.large() / end_weight(rows.problem);
  values[0] = rows.large();
  values[values.size() - 1] = -rows.large();
  return values;
}

void generate(const Rowwise& rows, Pattern pattern, std::int64_t row) {
  Values x = rows.normal(pattern, norm_x, row);
  Values residual = rows.normal(pattern, norm_residual, row);
  if (pattern == Pattern::sharp) {
    x = sharpened(rows, row % kinds, x);
    residual = row % kinds == cancelling ? Values(-x) : sharpened(rows, row % kinds, residual);
  }
  rows.store(norm_x, row, x);
  rows.store(norm_residual, row, residual);
  if (row > 0) return;
  Values gamma = rows.normal(pattern, norm_gamma, 0);
  if (pattern == Pattern::sharp) gamma[0] = gamma[gamma.size() - 1] = 1 / end_weight(rows.problem);
  rows.store(norm_gamma, 0, gamma);
}

using Norm = RowwiseReference<generate, compute>;

}  // namespace
}  // namespace fmha::reference

const fmha::OpReference fmha::rmsnorm_residual_reference = reference::Norm::op;
