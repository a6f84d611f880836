#include "tests/emulator/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <list>

#include "tests/emulator/fault.hpp"

namespace fmha::emulator {
namespace {

struct Range {
  std::uintptr_t start;
  std::size_t bytes;
  Access access;
};

/// The GPU's page table. There is one to a process, as the driver's interface has it.
std::list<Range>& mapped_ranges() {
  static std::list<Range> ranges;
  return ranges;
}

}  // namespace

void poison(std::byte* data, std::size_t bytes) { std::memset(data, 0xff, bytes); }

bool is_poison(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0xff}; });
}

SharedMemory::SharedMemory(std::uint32_t base, std::size_t bytes) : base_(base), memory_(bytes) {
  if (bytes > 0) poison(memory_.data(), bytes);
}

void SharedMemory::refuse(std::uint32_t address, std::size_t bytes, std::size_t alignment) const {
  if (address % alignment != 0) {
    throw Fault(fmt::format("shared address {} is not a multiple of {}", address, alignment));
  }
  throw Fault(fmt::format("{} bytes at {} are outside shared memory, which is {} to {}", bytes,
                          address, base_, base_ + memory_.size()));
}

Mapping map_global(const void* data, std::size_t bytes, Access access) {
  mapped_ranges().push_front({reinterpret_cast<std::uintptr_t>(data), bytes, access});
  return {data, [range = mapped_ranges().begin()](const void*) { mapped_ranges().erase(range); }};
}

void check_global(const void* address, std::size_t bytes, std::size_t alignment, Access access) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  if (first % alignment != 0) {
    throw Fault(fmt::format("global address {} is not a multiple of {}", address, alignment));
  }
  for (const Range& range : mapped_ranges()) {
    const bool inside = first >= range.start && first - range.start + bytes <= range.bytes;
    if (inside && (access == Access::read || range.access == Access::write)) return;
  }
  throw Fault(fmt::format("{} {} bytes at {}, outside the global memory that it may",
                          access == Access::read ? "reads" : "writes", bytes, address));
}

}  // namespace fmha::emulator
