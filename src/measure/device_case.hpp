#pragma once

#include <random>

#include "measure/checker.hpp"
#include "measure/guarded.hpp"

namespace fmha {

/// The kernel wrote where it must not. Nothing in this process can be trusted any more.
class StrayWrite : public WrongResult {
 public:
  using WrongResult::WrongResult;
};

/// A case on the device, whose values can change in place while the right output stays known.
class DeviceCase {
 public:
  /// The arguments outlive this.
  DeviceCase(Device& device, const Problem& problem, const Case& inputs, std::uint64_t seed);

  [[nodiscard]] const Case& inputs() const { return *inputs_; }
  [[nodiscard]] GuardedTensors& tensors() { return tensors_; }
  [[nodiscard]] std::span<const TensorView> views() const { return tensors_.views(); }
  [[nodiscard]] Checker& checker() { return checker_; }

  /// Negates some features of the inputs, by the op's symmetries, so that the output of the last
  /// call is wrong. It leaves that output in place.
  void change_values();
  /// Calls `first` on values that differ in their magnitudes too, and so are new to any kernel.
  /// Then writes the same ones again and calls `second`. Their right output is not known.
  void on_unseen_values(const std::function<void()>& first, const std::function<void()>& second);

  /// Checks outputs against the inputs as they are now, and leaves them as they are. Returns the
  /// largest error. Throws WrongResult or WrongWitness.
  double check(std::span<const TensorView> outputs);

  /// Changes when a bit of an output does.
  [[nodiscard]] std::uint64_t output_checksum() const;

  /// Between two calls of the kernel, changes a row of each input, which a sample of the values
  /// would miss. Then changes them back, and checks the row of the output that follows from them.
  void check_edited(const std::function<void()>& call, const std::function<void()>& call_again);

  /// Brings the first values back, and poisons the outputs. Throws StrayWrite.
  void reset();

 private:
  /// For each symmetry, the columns that it negates, modulo 64.
  using Signs = std::array<std::uint64_t, 2>;

  struct Edit {
    InputEdit change;
    std::vector<float> expected;
    float tolerance = 0;
  };

  [[nodiscard]] static std::uint64_t columns_of(const TensorSpec& spec, const Signs& signs);
  void flip(Bit bit, Role role, std::span<const TensorView> tensors, const Signs& signs);
  [[nodiscard]] Edit make_edit(std::uint64_t seed) const;
  void write_row(const InputEdit::Row& place, const std::uint16_t* values);

  Device* device_;
  const Problem* problem_;
  const Case* inputs_;
  std::vector<TensorSpec> specs_;
  std::size_t first_output_;
  GuardedTensors tensors_;
  Checker checker_;
  std::uint64_t seed_;
  std::mt19937_64 random_{seed_};
  Signs signs_{};
  /// They take turns, as one may fall on the very row that a kernel watches for changes. Each is
  /// made when it is first needed.
  std::array<std::optional<Edit>, 4> edits_;
  std::size_t edits_checked_ = 0;
};

}  // namespace fmha
