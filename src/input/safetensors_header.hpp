#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace fmha::input {

/// A tensor as the header of a safetensors file describes it.
struct StoredTensor {
  std::string dtype;  ///< "F16", "BF16", "F32", …
  std::vector<std::int64_t> shape;
  std::int64_t begin = 0;  ///< Offsets in bytes from the end of the header.
  std::int64_t end = 0;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Reads a header's JSON. Throws Refusal unless its tensors fill the `data_bytes` that follow it
/// exactly, with no gap and no overlap.
[[nodiscard]] StoredTensors parse_safetensors_header(const std::string& json,
                                                     std::int64_t data_bytes);

/// A header's JSON, padded so that the data after it is aligned to 8 bytes.
[[nodiscard]] std::string format_safetensors_header(const StoredTensors& tensors);

}  // namespace fmha::input
