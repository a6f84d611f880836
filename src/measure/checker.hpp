#pragma once

#include <stdexcept>

#include "device/device.hpp"
#include "device/family.hpp"
#include "ops/reference.hpp"

namespace fmha {

/// One set of inputs with what the reference makes of them, in host memory.
struct Case {
  std::string name;  ///< A pattern's, or "given".
  std::vector<std::byte*> tensors;
  std::vector<Expected> expected;  ///< Rows that the reference left out have an infinite tolerance.
  /// If set, the case tests the range of the kernels that claim it, and no witness is used on it.
  std::optional<InputRange> only_for;
};

/// The kernel ran and did wrong. The message names the element and both values.
class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The output under test is right, and that of the config it was compared with is wrong.
class WrongWitness : public WrongResult {
 public:
  using WrongResult::WrongResult;
};

/// Compares outputs with a case's reference, on the device.
class Checker {
 public:
  /// Fills in the case's expected values for a row of an output, which are counted as there.
  using ComputeRow = std::function<void(std::size_t output, std::int64_t row)>;

  /// The device, the problem and the case outlive this.
  Checker(Device& device, const Problem& problem, const Case& inputs);
  Checker(Device& device, std::span<const TensorSpec> specs, const Case& inputs,
          ComputeRow compute_row);

  [[nodiscard]] static std::int64_t bytes_for(const TensorSpec& output);

  /// Returns the largest error. Throws WrongResult or WrongWitness.
  double check(std::span<const TensorView> tensors);

  /// Throws WrongResult unless a row of the first output has these values.
  void check_row(std::span<const TensorView> tensors, std::int64_t row,
                 const Expected& expected) const;

  /// From now on, expects these outputs in the rows that the reference left out. Where a later
  /// output disagrees with this witness, the reference computes that row and decides.
  void adopt_witness(std::span<const TensorView> tensors);
  void forget_witness();

 private:
  struct Output {
    std::size_t index;
    TensorSpec spec;
    Expected host;
    Buffer values;
    Buffer tolerance;
  };

  void adopt_witness(const Output& output, const void* actual);
  /// `expected` is the row's own.
  [[nodiscard]] std::optional<std::string> fault_in_row(const TensorSpec& spec, const void* data,
                                                        DType dtype, std::int64_t row,
                                                        const Expected& expected) const;
  void settle(const Output& output, const void* actual, std::int64_t offset);
  [[nodiscard]] std::vector<float> read(const void* data, DType dtype, std::int64_t first,
                                        std::int64_t count) const;

  Device* device_;
  const Case* case_;
  ComputeRow compute_row_;
  std::vector<Output> outputs_;
};

}  // namespace fmha
