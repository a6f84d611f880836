#pragma once

// Shared and global memory. Every access is checked for its bounds and alignment, and throws Fault.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace fmha::emulator {

/// Overwrites memory with what is NaN in fp16, bf16 and fp32 alike.
void poison(std::byte* data, std::size_t bytes);
[[nodiscard]] bool is_poison(std::span<const std::byte> bytes);

/// A block's shared memory, at addresses from `base` on. It starts poisoned.
class SharedMemory {
 public:
  SharedMemory(std::uint32_t base, std::size_t bytes);

  /// `alignment` is a power of two.
  [[nodiscard]] std::byte* at(std::uint32_t address, std::size_t bytes, std::size_t alignment) {
    if (address < base_ || address - base_ + bytes > memory_.size() ||
        (address & (alignment - 1)) != 0) {
      refuse(address, bytes, alignment);
    }
    return &memory_[address - base_];
  }

 private:
  [[noreturn]] void refuse(std::uint32_t address, std::size_t bytes, std::size_t alignment) const;

  std::uint32_t base_;
  std::vector<std::byte> memory_;
};

enum class Access { read, write };

/// Keeps a range of host memory open to kernels.
using Mapping = std::shared_ptr<const void>;

/// Memory that may be written may also be read.
[[nodiscard]] Mapping map_global(const void* data, std::size_t bytes, Access access);

/// Throws unless the bytes lie within one mapping that allows the access.
void check_global(const void* address, std::size_t bytes, std::size_t alignment, Access access);

}  // namespace fmha::emulator
