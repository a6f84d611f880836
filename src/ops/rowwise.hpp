// What the references of the fused ops share. They work in double precision, a row at a time.
//
// The unfused form rounds an intermediate (the activation, or the sum) to the dtype, and both forms
// round the output. A row's tolerance is twice the most that these two roundings can do to an
// element of the row: each is taken as a whole ulp, where it is half of one at worst.
//
// So a tolerance follows its row's largest output, and each sharp row keeps its outputs at one
// size, whatever the sizes of its inputs. The first row has the most to show: it may be the only
// one.
#pragma once

#include <Eigen/Core>
#include <numeric>

#include "ops/random.hpp"
#include "ops/reference.hpp"
#include "ops/rounding.hpp"
#include "ops/rowwise_tensors.hpp"
#include "problem/half.hpp"

namespace fmha::reference {

using Values = Eigen::ArrayXd;

/// A problem's tensors and what is expected of them, by rows.
struct Rowwise {
  const Problem& problem;
  HostTensors tensors;
  std::span<const Expected> expected;
  std::uint64_t seed = 0;

  [[nodiscard]] std::span<std::uint16_t> bits(std::size_t tensor, std::int64_t row) const {
    return {reinterpret_cast<std::uint16_t*>(tensors[tensor]) + row * problem.features,
            static_cast<std::size_t>(problem.features)};
  }
  [[nodiscard]] Values load(std::size_t tensor, std::int64_t row) const {
    Values values(problem.features);
    std::ranges::transform(bits(tensor, row), values.data(),
                           [&](auto x) { return widen(x, problem.dtype); });
    return values;
  }
  void store(std::size_t tensor, std::int64_t row, const Values& values) const {
    std::ranges::transform(values, bits(tensor, row).data(),
                           [&](float x) { return narrow(x, problem.dtype); });
  }

  [[nodiscard]] Values normal(Pattern pattern, std::size_t tensor, std::int64_t row) const {
    Eigen::ArrayXf values(problem.features);
    Random(0x66757365 + seed)[static_cast<int>(pattern)][tensor][row].fill_normal(
        {values.data(), static_cast<std::size_t>(values.size())});
    return values.cast<double>();
  }
  /// Two normal numbers of this size still add up within the dtype. In fp16 their squares overflow
  /// the dtype, and in bf16 their cubes overflow fp32.
  [[nodiscard]] double large() const { return problem.dtype == DType::bf16 ? 0x1p44 : 0x1p13; }
  [[nodiscard]] double extreme_size(Pattern pattern) const {
    return pattern == Pattern::extreme ? large() : 2;
  }
  /// Normal numbers, with one channel of that size, as the residual stream of a real model has.
  [[nodiscard]] Values with_outlier(Values normal, double size) const {
    normal[Random(seed)[0].below(problem.features)] = size;
    return normal;
  }
  [[nodiscard]] Values very_negative(const Values& normal) const {
    return -(0.125 + normal.abs() / 2) * large();
  }

  [[nodiscard]] Values ulps(const Values& values) const {
    return values.unaryExpr(
        [&](double x) -> double { return ulp_at(static_cast<float>(x), problem.dtype); });
  }
  /// `carried` is the error that each element may bring from the intermediate.
  void expect(std::size_t output, std::int64_t row, const Values& values,
              const Values& carried) const {
    Eigen::Map<Eigen::ArrayXf>(expected[output].values + row * values.size(), values.size()) =
        values.cast<float>();
    expected[output].tolerance[row] = static_cast<float>((carried + ulps(values)).maxCoeff());
  }
};

/// The reference of an op whose `generate(rowwise, pattern, row)` fills a row of each input, and
/// whose `compute(rowwise, row)` gives a row of each output.
template <auto generate, auto compute>
struct RowwiseReference {
  static void generate_inputs(const Problem& problem, Pattern pattern, HostTensors tensors,
                              std::uint64_t seed) {
#pragma omp parallel for schedule(guided)
    for (std::int64_t row = 0; row < problem.rows; ++row)
      generate({problem, tensors, {}, seed}, pattern, row);
  }
  /// Reverses a row of each input that has as many rows as the output.
  static InputEdit draw_edit(const Problem& problem, HostTensors tensors, std::uint64_t seed) {
    InputEdit edit{.output_row = Random(seed)[0].below(problem.rows)};
    const std::vector<TensorSpec> specs = tensors_of(problem);
    for (std::size_t i = 0; i < specs.size(); ++i) {
      if (specs[i].role != Role::input || specs[i].rows() != problem.rows) continue;
      const auto row = Rowwise{problem, tensors}.bits(i, edit.output_row);
      edit.rows.push_back({i, edit.output_row * problem.features, {row.rbegin(), row.rend()}});
    }
    return edit;
  }
  /// A row takes no longer to compute than to compare, so a sample leaves none out.
  static std::vector<std::int64_t> sample_rows(const Problem& problem, std::size_t output) {
    std::vector<std::int64_t> rows(output == 0 ? problem.rows : 0);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }
  static void compute_rows(const Problem& problem, HostTensors tensors,
                           std::span<const Expected> expected, std::span<const std::int64_t> rows,
                           std::size_t, const std::stop_token& stop) {
#pragma omp parallel for schedule(guided)
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      if (!stop.stop_requested()) compute({problem, tensors, expected}, rows[i]);
    }
  }
  static void compute_all(const Problem& problem, HostTensors tensors,
                          std::span<const Expected> expected, const std::stop_token& stop) {
    compute_rows(problem, tensors, expected, sample_rows(problem, 0), 0, stop);
  }
  static constexpr OpReference op{generate_inputs, draw_edit, sample_rows, compute_all,
                                  compute_rows};
};

}  // namespace fmha::reference
