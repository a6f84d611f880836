#include "measure/device_case.hpp"

#include <algorithm>
#include <utility>

namespace fmha {

DeviceCase::DeviceCase(Device& device, const Problem& problem, const Case& inputs,
                       std::uint64_t seed)
    : device_(&device),
      problem_(&problem),
      inputs_(&inputs),
      specs_(tensors_of(problem)),
      first_output_(std::ranges::find(specs_, Role::output, &TensorSpec::role) - specs_.begin()),
      tensors_(device, specs_, inputs.tensors),
      checker_(device, problem, inputs),
      seed_(seed) {}

std::uint64_t DeviceCase::columns_of(const TensorSpec& spec, const Signs& signs) {
  std::uint64_t columns = 0;
  for (std::size_t i = 0; i < signs.size(); ++i) columns ^= (spec.symmetries >> i & 1) * signs[i];
  return spec.row_length() < 64 ? columns & ((std::uint64_t{1} << spec.row_length()) - 1) : columns;
}

void DeviceCase::flip(Bit bit, Role role, std::span<const TensorView> tensors, const Signs& signs) {
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const TensorSpec& spec = specs_[i];
    if (spec.role != role || spec.symmetries == 0) continue;
    const Bit fp8_bit = bit == Bit::sign ? Bit::fp8_sign : Bit::fp8_fraction;
    device_->flip(spec.dtype == DType::fp8 ? fp8_bit : bit, tensors[i].data, spec.rows(),
                  spec.row_length(), columns_of(spec, signs));
  }
}

void DeviceCase::change_values() {
  Signs change{};
  while (columns_of(specs_[first_output_], change) == 0) {
    for (std::uint64_t& columns : change) columns = random_();
  }
  flip(Bit::sign, Role::input, views(), change);
  for (std::size_t i = 0; i < change.size(); ++i) signs_[i] ^= change[i];
}

void DeviceCase::on_unseen_values(const std::function<void()>& first,
                                  const std::function<void()>& second) {
  change_values();
  const Signs columns{random_(), random_()};
  flip(Bit::fraction, Role::input, views(), columns);
  first();
  flip(Bit::fraction, Role::input, views(), {});
  second();
  flip(Bit::fraction, Role::input, views(), columns);
}

double DeviceCase::check(std::span<const TensorView> outputs) {
  if (signs_ == Signs{}) return checker_.check(outputs);
  flip(Bit::sign, Role::output, outputs, signs_);
  const double max_error = checker_.check(outputs);
  flip(Bit::sign, Role::output, outputs, signs_);
  return max_error;
}

std::uint64_t DeviceCase::output_checksum() const {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    if (specs_[i].role != Role::output) continue;
    // It may take in a few bytes of the guard band.
    sum += device_->checksum(views()[i].data, ceil_div(specs_[i].bytes(), 8) * 8);
  }
  return sum;
}

DeviceCase::Edit DeviceCase::make_edit(std::uint64_t seed) const {
  Edit edit{draw_edit(*problem_, inputs_->tensors, seed)};
  const auto swap_and_compute = [&] {
    edit.change.swap_with(inputs_->tensors);
    compute_reference_rows(*problem_, inputs_->tensors, inputs_->expected,
                           {&edit.change.output_row, 1});
  };
  swap_and_compute();
  const std::int64_t length = specs_[first_output_].row_length();
  const float* const row = inputs_->expected.front().values + edit.change.output_row * length;
  edit.expected.assign(row, row + length);
  edit.tolerance = inputs_->expected.front().tolerance[edit.change.output_row];
  swap_and_compute();
  return edit;
}

void DeviceCase::write_row(const InputEdit::Row& place, const std::uint16_t* values) {
  const std::uint64_t columns = columns_of(specs_[place.tensor], signs_);
  std::vector row(values, values + place.values.size());
  const std::size_t bits = specs_[place.tensor].dtype == DType::fp8 ? 8 : 16;
  for (std::size_t i = 0; i < row.size() * 16 / bits; ++i) {
    const std::size_t sign = (i + 1) * bits - 1;
    row[sign / 16] ^= (columns >> i % 64 & 1) << sign % 16;
  }
  device_->copy(static_cast<std::uint16_t*>(views()[place.tensor].data) + place.offset, row.data(),
                std::span(row).size_bytes());
}

void DeviceCase::check_edited(const std::function<void()>& call,
                              const std::function<void()>& call_again) {
  const std::size_t turn = edits_checked_++ % edits_.size();
  std::optional<Edit>& own = edits_.at(turn);
  Edit edit = own ? *own : own.emplace(make_edit(seed_ + turn));
  const std::uint64_t columns = columns_of(specs_[first_output_], signs_);
  for (std::size_t i = 0; i < edit.expected.size(); ++i) {
    if ((columns >> i % 64 & 1) != 0) edit.expected[i] = -edit.expected[i];
  }
  call();
  for (const InputEdit::Row& row : edit.change.rows) write_row(row, row.values.data());
  call_again();
  for (const InputEdit::Row& row : edit.change.rows) {
    write_row(row,
              reinterpret_cast<const std::uint16_t*>(inputs_->tensors[row.tensor]) + row.offset);
  }
  checker_.check_row(views(), edit.change.output_row, {edit.expected.data(), &edit.tolerance});
}

void DeviceCase::reset() {
  if (signs_ != Signs{}) flip(Bit::sign, Role::input, views(), std::exchange(signs_, {}));
  if (const auto damage = tensors_.reset_and_find_damage()) throw StrayWrite(*damage);
}

}  // namespace fmha
