#pragma once

// Where the rows of a ragged or paged batch lie in its inputs.

#include "ops/attention/tensors.hpp"
#include "ops/reference.hpp"

namespace fmha::reference {

/// Writes the lengths and a shuffled page table, and fills each input that has padding with NaN. A
/// page that lies beyond its sequence's end, or before every window, has -1 in the table.
void lay_out_batch(const Problem& problem, HostTensors tensors, std::uint64_t seed = 0);

/// The rows of Q, K or V, in tensors that lay_out_batch() has prepared.
class InputRows {
 public:
  InputRows(const Problem& problem, HostTensors tensors, AttentionTensor tensor);

  [[nodiscard]] const TensorSpec& spec() const { return spec_; }

  /// Null for a position that is padding, or on no page.
  [[nodiscard]] std::uint16_t* find(std::int64_t batch, std::int64_t head,
                                    std::int64_t position) const;

 private:
  const Problem& problem_;
  AttentionTensor tensor_;
  TensorSpec spec_;
  std::uint16_t* data_;
  const std::int32_t* page_table_ = nullptr;
};

}  // namespace fmha::reference
