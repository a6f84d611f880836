#include "kernels/peers/cudnn/graph.hpp"

#include <limits>

#include "ops/attention/tensors.hpp"

namespace fmha::cudnn {
namespace {

enum class Storage { device, none, host };

Descriptor describe_tensor(std::int64_t id, Storage storage, DataType type, const Extents& sizes,
                           const Extents& strides) {
  constexpr std::int64_t alignment_bytes = 16;
  return Descriptor(Kind::tensor)
      .set(Attribute::tensor_id, id)
      .set(Attribute::tensor_type, type)
      .set(Attribute::tensor_sizes, sizes)
      .set(Attribute::tensor_strides, strides)
      .set(Attribute::tensor_alignment, alignment_bytes)
      .set(Attribute::tensor_is_virtual, storage == Storage::none)
      .set(Attribute::tensor_is_by_value, storage == Storage::host)
      .finalize();
}

/// Releases before 9.10 look for the lowest finite number.
float masked_score() {
  return version() < 91000 ? std::numeric_limits<float>::lowest()
                           : -std::numeric_limits<float>::infinity();
}

/// A lone query at the bottom right sees every key, and cuDNN's decode engines take no mask.
bool needs_mask(const Problem& problem) {
  return problem.mask != Mask::none && (problem.mask != Mask::causal || problem.seqlen_q > 1);
}

}  // namespace

AttentionGraph::AttentionGraph(const Problem& problem) {
  const DataType type = problem.dtype == DType::bf16 ? DataType::bf16 : DataType::fp16;
  const std::vector<TensorSpec> specs = tensors_of(problem);
  std::vector<Tensor> given;
  for (const AttentionTensor which : {tensor_q, tensor_k, tensor_v, tensor_o}) {
    Extents sizes = specs[which].sizes;
    Extents strides = specs[which].strides;
    if (which == tensor_k) {  // The first product takes K transposed.
      std::swap(sizes[2], sizes[3]);
      std::swap(strides[2], strides[3]);
    }
    bound_ids_.push_back(next_id_);
    bound_addresses_.push_back(nullptr);
    given.push_back({describe_tensor(next_id_++, Storage::device, type, sizes, strides), sizes});
  }

  const Tensor scale = scalar(static_cast<float>(softmax_scale(problem)));
  const Tensor products =
      intermediate({problem.batch, problem.heads, problem.seqlen_q, problem.seqlen_k});
  matmul(given[tensor_q], given[tensor_k], products);
  const Tensor scores = pointwise(Pointwise::multiply, {products, scale});
  matmul(softmax(masked(problem, scores), type), given[tensor_v], given[tensor_o]);
}

AttentionGraph::Tensor AttentionGraph::masked(const Problem& problem, const Tensor& scores) {
  if (!needs_mask(problem)) return scores;
  Tensor row = index_along(2, scores);
  const Tensor column = index_along(3, scores);
  if (problem.mask == Mask::causal && problem.seqlen_q != problem.seqlen_k) {
    for (const auto& [mode, length] :
         {std::pair{Pointwise::add, problem.seqlen_k}, {Pointwise::subtract, problem.seqlen_q}}) {
      row = pointwise(mode, {row, scalar(static_cast<std::int32_t>(length))}, DataType::int32);
    }
  }
  const Tensor visible = pointwise(Pointwise::greater_or_equal, {row, column}, DataType::boolean);
  return pointwise(Pointwise::select, {scores, scalar(masked_score()), visible});
}

AttentionGraph::Tensor AttentionGraph::softmax(const Tensor& scores, DataType type) {
  const Tensor largest = reduce_rows(Reduction::max, scores);
  const Tensor weights =
      pointwise(Pointwise::exp, {pointwise(Pointwise::subtract, {scores, largest})});
  const Tensor sum = reduce_rows(Reduction::add, weights);
  // The engines expect the log-sum-exp in the graph. It has no storage, so it is never written.
  pointwise(Pointwise::add, {largest, pointwise(Pointwise::log, {sum})});
  return pointwise(Pointwise::divide, {weights, sum}, type);
}

AttentionGraph::Tensor AttentionGraph::intermediate(const Extents& sizes, DataType type) {
  const Extents strides{sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
  return {describe_tensor(next_id_++, Storage::none, type, sizes, strides), sizes};
}

template <typename Number>
AttentionGraph::Tensor AttentionGraph::scalar(Number value) {
  constexpr Extents ones{1, 1, 1, 1};
  const DataType type = std::is_integral_v<Number> ? DataType::int32 : DataType::fp32;
  bound_ids_.push_back(next_id_);
  bound_addresses_.push_back(&std::get<Number>(scalars_.emplace_back(value)));
  return {describe_tensor(next_id_++, Storage::host, type, ones, ones), ones};
}

void AttentionGraph::matmul(const Tensor& a, const Tensor& b, const Tensor& product) {
  const Descriptor function =
      Descriptor(Kind::matmul).set(Attribute::matmul_precision, DataType::fp32).finalize();
  operations_.push_back(Descriptor(Kind::matmul_operation)
                            .set(Attribute::matmul_descriptor, function)
                            .set(Attribute::matmul_a, a.descriptor)
                            .set(Attribute::matmul_b, b.descriptor)
                            .set(Attribute::matmul_c, product.descriptor)
                            .finalize());
}

AttentionGraph::Tensor AttentionGraph::reduce_rows(Reduction reduction, const Tensor& input) {
  const Descriptor function = Descriptor(Kind::reduction)
                                  .set(Attribute::reduction_operator, reduction)
                                  .set(Attribute::reduction_precision, DataType::fp32)
                                  .finalize();
  Tensor output = intermediate({input.sizes[0], input.sizes[1], input.sizes[2], 1});
  operations_.push_back(Descriptor(Kind::reduction_operation)
                            .set(Attribute::reduction_descriptor, function)
                            .set(Attribute::reduction_x, input.descriptor)
                            .set(Attribute::reduction_y, output.descriptor)
                            .finalize());
  return output;
}

AttentionGraph::Tensor AttentionGraph::pointwise(Pointwise mode,
                                                 std::initializer_list<Tensor> inputs,
                                                 DataType type) {
  const bool is_real = type != DataType::int32 && type != DataType::boolean;
  return apply(Descriptor(Kind::pointwise)
                   .set(Attribute::pointwise_mode, mode)
                   .set(Attribute::pointwise_precision, is_real ? DataType::fp32 : type),
               inputs, type);
}

AttentionGraph::Tensor AttentionGraph::index_along(std::int64_t axis, const Tensor& like) {
  return apply(Descriptor(Kind::pointwise)
                   .set(Attribute::pointwise_mode, Pointwise::index)
                   .set(Attribute::pointwise_precision, DataType::fp32)
                   .set(Attribute::pointwise_axis, axis),
               {like}, DataType::int32);
}

AttentionGraph::Tensor AttentionGraph::apply(Descriptor& function,
                                             std::initializer_list<Tensor> inputs, DataType type) {
  constexpr std::array ports{Attribute::pointwise_x, Attribute::pointwise_b,
                             Attribute::pointwise_t};
  Tensor output = intermediate(inputs.begin()->sizes, type);
  Descriptor operation(Kind::pointwise_operation);
  operation.set(Attribute::pointwise_descriptor, function.finalize());
  auto port = ports.begin();
  for (const Tensor& input : inputs) operation.set(*port++, input.descriptor);
  operations_.push_back(operation.set(Attribute::pointwise_y, output.descriptor).finalize());
  return output;
}

std::vector<Descriptor> AttentionGraph::engine_configs(const Handle& handle) const {
  const Descriptor graph = Descriptor(Kind::graph)
                               .set(Attribute::graph_handle, handle)
                               .set(Attribute::graph_operations, operations_)
                               .finalize();
  return Descriptor(Kind::heuristic)
      .set(Attribute::heuristic_graph, graph)
      .set(Attribute::heuristic_mode, Heuristic::a)
      .finalize()
      .descriptors(Attribute::heuristic_results, Kind::engine_config);
}

Descriptor AttentionGraph::variant_pack(const Arguments& arguments) const {
  std::vector<void*> addresses = bound_addresses_;
  for (const AttentionTensor which : {tensor_q, tensor_k, tensor_v, tensor_o}) {
    addresses[which] = arguments.tensors[which].data;
  }
  return Descriptor(Kind::variant_pack)
      .set(Attribute::pack_ids, bound_ids_)
      .set(Attribute::pack_pointers, addresses)
      .set(Attribute::pack_workspace, std::span(&arguments.workspace, 1))
      .finalize();
}

}  // namespace fmha::cudnn
