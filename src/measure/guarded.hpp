#pragma once

#include <span>

#include "device/device.hpp"
#include "device/family.hpp"

namespace fmha {

/// Fills guard bands and poisons outputs: it is NaN in fp16, bf16 and fp32 alike. A kernel that
/// reads past a tensor and multiplies by zero, or leaves an element unwritten, gives NaN.
constexpr std::uint8_t poison_byte = 0xff;

/// A problem's tensors in one allocation, with a guard band on both sides of each.
class GuardedTensors {
 public:
  /// Copies the inputs in, and poisons the outputs. `inputs` is host memory that outlives this.
  GuardedTensors(Device& device, std::vector<TensorSpec> specs, std::span<std::byte* const> inputs);

  [[nodiscard]] static std::int64_t bytes_for(std::span<const TensorSpec> specs);

  [[nodiscard]] std::span<const TensorView> views() const { return views_; }

  /// `count` more copies of the tensors, as they are now. They live as long as this does.
  [[nodiscard]] std::vector<std::vector<TensorView>> replicate(std::int64_t count);

  /// Makes one of those copies the same as the tensors are now.
  void renew(std::span<const TensorView> copy) const;

  /// Poisons the outputs again, and says what else has changed, if anything has.
  [[nodiscard]] std::optional<std::string> reset_and_find_damage();

 private:
  void poison_outputs();
  [[nodiscard]] std::string describe_damage() const;

  Device* device_;
  std::vector<TensorSpec> specs_;
  std::span<std::byte* const> inputs_;
  std::int64_t bytes_;
  Buffer memory_;
  Buffer replicas_;
  std::vector<TensorView> views_;
  std::uint64_t checksum_;
};

/// A kernel's scratch memory, zeroed, between guard bands.
class GuardedWorkspace {
 public:
  GuardedWorkspace(Device& device, std::int64_t bytes);

  [[nodiscard]] void* data() const;
  [[nodiscard]] bool is_damaged() const { return guard_checksum() != checksum_; }

 private:
  [[nodiscard]] std::uint64_t guard_checksum() const;

  Device* device_;
  std::int64_t bytes_;
  Buffer memory_;
  std::uint64_t checksum_ = 0;
};

}  // namespace fmha
