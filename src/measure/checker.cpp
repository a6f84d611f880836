#include "measure/checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "problem/half.hpp"

namespace fmha {
namespace {

constexpr std::int64_t float_bytes = sizeof(float);

float* floats(const Buffer& buffer) { return reinterpret_cast<float*>(buffer.get()); }

float largest_magnitude(const float* values, std::int64_t count) {
  float largest = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (std::isfinite(values[i])) largest = std::max(largest, std::abs(values[i]));
  }
  return largest;
}

}  // namespace

Checker::Checker(Device& device, const Problem& problem, const Case& inputs)
    : Checker(device, tensors_of(problem), inputs, [&](std::size_t output, std::int64_t row) {
        compute_reference_rows(problem, inputs.tensors, inputs.expected, {&row, 1}, output);
      }) {}

Checker::Checker(Device& device, std::span<const TensorSpec> specs, const Case& inputs,
                 ComputeRow compute_row)
    : device_(&device), case_(&inputs), compute_row_(std::move(compute_row)) {
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].role != Role::output) continue;
    outputs_.push_back({i, specs[i], inputs.expected[outputs_.size()],
                        device.allocate(specs[i].elements() * float_bytes),
                        device.allocate(specs[i].rows() * float_bytes)});
  }
  forget_witness();
}

std::int64_t Checker::bytes_for(const TensorSpec& output) {
  return (output.elements() + output.rows()) * float_bytes;
}

void Checker::forget_witness() {
  for (const Output& output : outputs_) {
    device_->copy(output.values.get(), output.host.values, output.spec.elements() * float_bytes);
    device_->copy(output.tolerance.get(), output.host.tolerance, output.spec.rows() * float_bytes);
  }
}

double Checker::check(std::span<const TensorView> tensors) {
  double max_error = 0;
  for (const Output& output : outputs_) {
    const void* actual = tensors[output.index].data;
    const Comparison comparison{actual,
                                output.spec.dtype,
                                floats(output.values),
                                floats(output.tolerance),
                                output.spec.rows(),
                                output.spec.row_length()};
    Difference difference = device_->compare(comparison);
    while (difference.first_wrong) {
      settle(output, actual, *difference.first_wrong);
      difference = device_->compare(comparison);
    }
    max_error = std::max(max_error, difference.max_error);
  }
  return max_error;
}

std::optional<std::string> Checker::fault_in_row(const TensorSpec& spec, const void* data,
                                                 DType dtype, std::int64_t row,
                                                 const Expected& expected) const {
  const std::int64_t length = spec.row_length();
  const std::vector<float> values = read(data, dtype, row * length, length);
  for (std::int64_t i = 0; i < length; ++i) {
    const float error = std::abs(values[i] - expected.values[i]);
    if (std::isfinite(error) && error <= *expected.tolerance) continue;
    if (values[i] == -INFINITY && expected.values[i] == -INFINITY) continue;
    return fmt::format("on {} inputs {} is {:.6g}, not {:.6g} ± {:.2g}", case_->name,
                       spec.describe_element(row * length + i), values[i], expected.values[i],
                       *expected.tolerance);
  }
  return std::nullopt;
}

void Checker::check_row(std::span<const TensorView> tensors, std::int64_t row,
                        const Expected& expected) const {
  const Output& output = outputs_.front();
  const void* const actual = tensors[output.index].data;
  if (const auto fault = fault_in_row(output.spec, actual, output.spec.dtype, row, expected))
    throw WrongResult(*fault);
}

/// Throws, unless the reference finds both the output and its witness right in the row of `offset`.
/// The reference's row then takes the witness's place.
void Checker::settle(const Output& output, const void* actual, std::int64_t offset) {
  const std::int64_t length = output.spec.row_length();
  const std::int64_t row = offset / length;
  const Expected expected{output.host.values + row * length, output.host.tolerance + row};
  if (std::isinf(*expected.tolerance)) compute_row_(&output - outputs_.data(), row);
  if (const auto fault = fault_in_row(output.spec, actual, output.spec.dtype, row, expected))
    throw WrongResult(*fault);
  if (const auto fault = fault_in_row(output.spec, output.values.get(), DType::fp32, row, expected))
    throw WrongWitness(*fault);
  device_->copy(floats(output.values) + row * length, expected.values, length * float_bytes);
  device_->copy(floats(output.tolerance) + row, expected.tolerance, float_bytes);
}

void Checker::adopt_witness(std::span<const TensorView> tensors) {
  for (const Output& output : outputs_) adopt_witness(output, tensors[output.index].data);
}

void Checker::adopt_witness(const Output& output, const void* actual) {
  const std::int64_t length = output.spec.row_length();
  std::vector<float> values = read(actual, output.spec.dtype, 0, output.spec.elements());
  std::vector<float> tolerance(output.host.tolerance, output.host.tolerance + output.spec.rows());

  // A tolerance goes with the row's magnitude. Two right outputs may err in opposite directions,
  // so a row may differ from the witness by twice what is typical of the computed rows.
  std::vector<float> relative;
  for (std::int64_t row = 0; row < output.spec.rows(); ++row) {
    if (std::isinf(tolerance[row])) continue;
    std::copy_n(output.host.values + row * length, length, &values[row * length]);
    const float magnitude = largest_magnitude(&values[row * length], length);
    if (magnitude > 0) relative.push_back(tolerance[row] / magnitude);
  }
  std::sort(relative.begin(), relative.end());
  const float typical = relative.empty() ? 0 : relative[relative.size() * 9 / 10];
  for (std::int64_t row = 0; row < output.spec.rows(); ++row) {
    if (!std::isinf(tolerance[row])) continue;
    tolerance[row] = 2 * typical * largest_magnitude(&values[row * length], length);
  }
  device_->copy(output.values.get(), values.data(), output.spec.elements() * float_bytes);
  device_->copy(output.tolerance.get(), tolerance.data(), output.spec.rows() * float_bytes);
}

std::vector<float> Checker::read(const void* data, DType dtype, std::int64_t first,
                                 std::int64_t count) const {
  std::vector<float> values(count);
  if (dtype == DType::fp32) {
    device_->copy(values.data(), static_cast<const float*>(data) + first, count * float_bytes);
    return values;
  }
  std::vector<std::uint16_t> bits(count);
  device_->copy(bits.data(), static_cast<const std::uint16_t*>(data) + first, count * 2);
  for (std::int64_t i = 0; i < count; ++i) values[i] = widen(bits[i], dtype);
  return values;
}

}  // namespace fmha
