#pragma once

#include <deque>
#include <variant>

#include "device/family.hpp"
#include "kernels/peers/cudnn/backend.hpp"

namespace fmha::cudnn {

/// Attention on tensors with the strides of tensors_of(), spelled out operation by operation in the
/// form that cuDNN's fused engines match.
class AttentionGraph {
 public:
  explicit AttentionGraph(const Problem& problem);
  // A variant pack holds the addresses of the scalars.
  AttentionGraph(const AttentionGraph&) = delete;
  AttentionGraph& operator=(const AttentionGraph&) = delete;

  /// The engine configs that cuDNN offers for it, from the one it expects to be fastest.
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
  [[nodiscard]] Tensor softmax(const Tensor& scores, DataType type);

  std::vector<Descriptor> operations_;
  std::int64_t next_id_ = 1;
  std::deque<std::variant<float, std::int32_t>> scalars_;  ///< Never moved once added.
  /// What a variant pack binds: q, k, v and o, whose addresses are left null, then the scalars.
  std::vector<std::int64_t> bound_ids_;
  std::vector<void*> bound_addresses_;
};

}  // namespace fmha::cudnn
