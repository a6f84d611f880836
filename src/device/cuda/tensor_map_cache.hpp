#pragma once

#include <map>

#include "device/family.hpp"

namespace fmha::cuda {

struct alignas(64) EncodedTensorMap {
  std::array<std::byte, 128> bytes;
};

/// TMA descriptions of one 16-bit tensor of a kernel, by address and strides. A box is
/// `box_features` features of `box_rows` positions. `swizzle_bytes` is 0, 32, 64 or 128.
class TensorMapCache {
 public:
  TensorMapCache(const TensorSpec& spec, int box_rows, int box_features = 64,
                 int swizzle_bytes = 128)
      : sizes_(spec.sizes),
        box_rows_(box_rows),
        box_features_(box_features),
        swizzle_bytes_(swizzle_bytes) {}

  /// Valid until the next call.
  [[nodiscard]] const EncodedTensorMap& get(const TensorView& tensor);
  /// For a pool of pages, whose size the caller chooses.
  void set_outermost_size(std::int64_t size) {
    if (size != sizes_[0]) maps_.clear();
    sizes_[0] = size;
  }
  [[nodiscard]] CacheCounts counts() const { return counts_; }

 private:
  [[nodiscard]] EncodedTensorMap encode(const TensorView& tensor) const;

  Extents sizes_;
  int box_rows_;
  int box_features_;
  int swizzle_bytes_;
  std::map<std::pair<void*, Extents>, EncodedTensorMap> maps_;
  CacheCounts counts_;
};

}  // namespace fmha::cuda
