#pragma once

#include "problem/op.hpp"

namespace fmha {

/// Attention's tensors start with these. In a ragged batch each sequence is padded to the longest.
/// With paged KV, K and V hold pages in place of sequences, `page_size` positions each.
enum AttentionTensor : std::size_t { tensor_q, tensor_k, tensor_v, tensor_o };

/// Where the tensors that follow them stand, for those that the problem has.
struct SideTensors {
  std::optional<std::size_t> sinks;       ///< fp32, one a head.
  std::optional<std::size_t> lse;         ///< fp32, dense (batch, head, position), in rows of one.
  std::optional<std::size_t> seqlens_q;   ///< int32, one a sequence.
  std::optional<std::size_t> seqlens_k;   ///< The same.
  std::optional<std::size_t> page_table;  ///< int32, a row a sequence: its pages in order.
};
[[nodiscard]] SideTensors side_tensors_of(const Problem& problem);

}  // namespace fmha
