#pragma once

#include <map>

#include "device/family.hpp"

namespace fmha::cuda {

struct alignas(64) EncodedTensorMap {
  std::array<std::byte, 128> bytes;
};

/// TMA descriptions of one 16-bit tensor of a kernel, by address and strides. A box is 64 features
/// of `box_rows` positions, under the 128-byte swizzle.
class TensorMapCache {
 public:
  TensorMapCache(const TensorSpec& spec, int box_rows) : sizes_(spec.sizes), box_rows_(box_rows) {}

  /// Valid until the next call.
  [[nodiscard]] const EncodedTensorMap& get(const TensorView& tensor);
  [[nodiscard]] CacheCounts counts() const { return counts_; }

 private:
  [[nodiscard]] EncodedTensorMap encode(const TensorView& tensor) const;

  Extents sizes_;
  int box_rows_;
  std::map<std::pair<void*, Extents>, EncodedTensorMap> maps_;
  CacheCounts counts_;
};

}  // namespace fmha::cuda
