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

/// A mean in either input, means that cancel, an outlier, and values far below 1.
void make_extreme(const Rowwise& rows, double size, std::int64_t row, Values& x, Values& residual) {
  const int kind = extreme_kind(row, rows.problem.rows, rows.seed);
  if (kind <= 1) x = (1 + x / 8) * size;
  if (kind == 1 || kind == 2) residual = (residual / 8 - 1) * size;
  if (kind == 3) residual = rows.with_outlier(residual, size);
  if (kind == 4) x /= std::sqrt(size), residual /= std::sqrt(size);
}

void generate(const Rowwise& rows, Pattern pattern, std::int64_t row) {
  Values x = rows.normal(pattern, norm_x, row);
  Values residual = rows.normal(pattern, norm_residual, row);
  if (pattern == Pattern::sharp) {
    x = sharpened(rows, row % kinds, x);
    residual = row % kinds == cancelling ? Values(-x) : sharpened(rows, row % kinds, residual);
  }
  if (pattern >= Pattern::extreme) make_extreme(rows, rows.extreme_size(pattern), row, x, residual);
  rows.store(norm_x, row, x);
  rows.store(norm_residual, row, residual);
  if (row > 0) return;
  Values gamma = rows.normal(pattern, norm_gamma, 0);
  if (pattern == Pattern::sharp) gamma[0] = gamma[gamma.size() - 1] = 1 / end_weight(rows.problem);
  // An outlier's output is sqrt(features) times its gamma.
  if (pattern >= Pattern::extreme)
    gamma = (1 + gamma / 8) * std::max(rows.extreme_size(pattern) / end_weight(rows.problem), 1.0);
  rows.store(norm_gamma, 0, gamma);
}

using Norm = RowwiseReference<generate, compute>;

}  // namespace
}  // namespace fmha::reference

const fmha::OpReference fmha::rmsnorm_residual_reference = reference::Norm::op;
