#pragma once

#include <deque>
#include <variant>

#include "device/family.hpp"
#include "kernels/peers/cudnn/backend.hpp"

namespace fmha::cudnn {

/// A lone query at the bottom right needs no mask, which cuDNN's decode engines would refuse. Under
/// a window it is given the last keys alone.
[[nodiscard]] bool needs_mask(const Problem& problem);

/// Attention on tensors with the strides of tensors_of(), spelled out operation by operation in the
/// form that cuDNN's fused engines match.
class AttentionGraph {
 public:
  /// `is_packed` makes a group's heads the queries of one head; it takes a lone query and no mask.
  AttentionGraph(const Problem& problem, bool is_packed);
  // A variant pack holds the addresses of the scalars.
  AttentionGraph(const AttentionGraph&) = delete;
  AttentionGraph& operator=(const AttentionGraph&) = delete;

  /// The engine configs that any of cuDNN's heuristics offers, each once, likeliest first.
  [[nodiscard]] std::vector<Descriptor> engine_configs(const Handle& handle) const;
  [[nodiscard]] Descriptor variant_pack(const Arguments& arguments) const;

 private:
  struct Tensor {
    Descriptor descriptor;
    Extents sizes;
  };

  [[nodiscard]] Tensor intermediate(const Extents& sizes, DataType type = DataType::fp32);
  template <typename Number>
  [[nodiscard]] Tensor scalar(Number value);

  void matmul(const Tensor& a, const Tensor& b, const Tensor& product);
  [[nodiscard]] Tensor reduce_rows(Reduction reduction, const Tensor& input);
  Tensor pointwise(Pointwise mode, std::initializer_list<Tensor> inputs,
                   DataType type = DataType::fp32);
  [[nodiscard]] Tensor index_along(std::int64_t axis, const Tensor& like);
  Tensor apply(Descriptor& function, std::initializer_list<Tensor> inputs, DataType type);

  [[nodiscard]] Tensor masked(const Problem& problem, const Tensor& scores);
  [[nodiscard]] Tensor softmax(const Tensor& scores, const std::optional<Tensor>& sinks,
                               DataType type);

  std::vector<Descriptor> operations_;
  std::int64_t next_id_ = 1;
  std::deque<std::variant<float, std::int32_t>> scalars_;  ///< Never moved once added.
  /// What a variant pack binds: q, k, v, o and any sinks, as offsets in bytes; then the scalars.
  std::vector<std::int64_t> bound_ids_;
  std::vector<std::int64_t> offsets_;
  std::vector<void*> scalar_addresses_;
};

}  // namespace fmha::cudnn
