// Cuts a problem into blocks of queries and shares them among the threads.

#include "reference/reference.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "reference/block.hpp"

namespace fmha {
namespace {

using std::int64_t;

constexpr int64_t block_rows = 128;
constexpr int64_t most_checked_flops = 1'000'000'000'000;

auto* fastest_attend() {
#ifdef FMHA_HAS_AVX2_BUILD
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return &reference::attend_avx2;
  }
#endif
  return &reference::attend_portable;
}

struct Query {
  int64_t batch;
  int64_t head;
  int64_t position;
};

int64_t offset_of(const TensorSpec& spec, int64_t batch, int64_t head, int64_t position) {
  return batch * spec.strides[0] + head * spec.strides[1] + position * spec.strides[2];
}

int64_t row_of(const TensorSpec& spec, const Query& query) {
  return offset_of(spec, query.batch, query.head, query.position) / spec.row_length();
}

Query query_at(const TensorSpec& spec, int64_t row) {
  const auto index = [&](int axis) {
    return row * spec.row_length() / spec.strides[axis] % spec.sizes[axis];
  };
  return {index(0), index(1), index(2)};
}

/// A problem with its tensors.
class Computation {
 public:
  Computation(const Problem& problem, HostTensors tensors, Expected expected)
      : problem_(problem), specs_(tensors_of(problem)), tensors_(tensors), expected_(expected) {}

  [[nodiscard]] int64_t group_size() const { return problem_.heads / problem_.kv_heads; }
  [[nodiscard]] int64_t kv_head_of(const Query& query) const { return query.head / group_size(); }

  /// Computes queries that have the same batch and KV head.
  void attend(std::span<const Query> queries) const {
    std::vector<reference::Row> rows;
    rows.reserve(queries.size());
    for (const Query& query : queries) {
      const int64_t row = row_of(specs_[tensor_o], query);
      rows.push_back({.query = input(tensor_q, query.batch, query.head, query.position),
                      .keys = reference::visible_keys(problem_, query.position),
                      .sink = sink_of(query.head),
                      .output = expected_.values + row * problem_.head_dim_v,
                      .tolerance = expected_.tolerance + row});
    }
    const Query& any = queries.front();
    fastest_attend()({.dtype = problem_.dtype,
                      .head_dim = problem_.head_dim,
                      .head_dim_v = problem_.head_dim_v,
                      .scale = static_cast<float>(softmax_scale(problem_)),
                      .softcap = static_cast<float>(problem_.softcap.value_or(0)),
                      .k = input(tensor_k, any.batch, kv_head_of(any), 0),
                      .k_stride = specs_[tensor_k].strides[2],
                      .v = input(tensor_v, any.batch, kv_head_of(any), 0),
                      .v_stride = specs_[tensor_v].strides[2],
                      .rows = rows.data(),
                      .row_count = std::ssize(rows)});
  }

 private:
  [[nodiscard]] const std::uint16_t* input(AttentionTensor tensor, int64_t batch, int64_t head,
                                           int64_t position) const {
    return reinterpret_cast<const std::uint16_t*>(tensors_[tensor]) +
           offset_of(specs_[tensor], batch, head, position);
  }

  [[nodiscard]] float sink_of(int64_t head) const {
    return problem_.sinks ? reinterpret_cast<const float*>(tensors_[tensor_o + 1])[head]
                          : -std::numeric_limits<float>::infinity();
  }

  const Problem& problem_;
  std::vector<TensorSpec> specs_;
  HostTensors tensors_;
  Expected expected_;
};

}  // namespace

std::optional<std::string> reference_unsupported(const Problem& problem) {
  const auto lacks = [](const std::string& key, const std::string& feature) {
    return key + ": the reference does not compute " + feature;
  };
  if (problem.op != OpKind::attention) return lacks("op", std::string(name_of(problem.op)));
  if (!problem.seqlens_q.empty()) return lacks("seqlens_q", "ragged batches");
  if (!problem.seqlens_k.empty()) return lacks("seqlens_k", "ragged batches");
  if (problem.page_size) return lacks("page_size", "paged KV");
  if (problem.lse) return lacks("lse", "the log-sum-exp output");
  return std::nullopt;
}

bool is_fully_checked(const Problem& problem) { return flops_of(problem) <= most_checked_flops; }

std::vector<int64_t> sample_rows(const Problem& problem) {
  constexpr int64_t smallest_tile = 64;
  const TensorSpec output = tensors_of(problem)[tensor_o];
  const int64_t heads = problem.batch * problem.heads;
  const int64_t tiles = ceil_div(problem.seqlen_q, smallest_tile);
  const int64_t last = problem.seqlen_q - 1;
  std::vector<int64_t> rows;
  // Tiles are dealt out to the heads until every tile and every head has had a turn.
  for (int64_t turn = 0; turn < std::max(heads, tiles); ++turn) {
    const int64_t head = turn % heads;
    const int64_t start = turn % tiles * smallest_tile;
    for (const int64_t position : {int64_t{0}, start, start + smallest_tile - 1, last}) {
      rows.push_back(
          row_of(output, {head / problem.heads, head % problem.heads, std::min(position, last)}));
    }
  }
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

void compute_reference(const Problem& problem, HostTensors tensors,
                       std::span<const Expected> expected, const std::stop_token& stop) {
  const Computation computation(problem, tensors, expected.front());
  // A block takes every head of a group at each position, so that they share the work on K and V.
  const int64_t group = computation.group_size();
  const int64_t rows = problem.seqlen_q * group;
  const int64_t blocks = ceil_div(rows, block_rows);
#pragma omp parallel for schedule(dynamic)
  for (int64_t task = 0; task < problem.batch * problem.kv_heads * blocks; ++task) {
    if (stop.stop_requested()) continue;
    const int64_t batch = task / blocks / problem.kv_heads;
    const int64_t first_head = task / blocks % problem.kv_heads * group;
    const int64_t first_row = task % blocks * block_rows;
    std::vector<Query> queries;
    for (int64_t row = first_row; row < std::min(first_row + block_rows, rows); ++row) {
      queries.push_back({batch, first_head + row % group, row / group});
    }
    computation.attend(queries);
  }
}

void compute_reference_rows(const Problem& problem, HostTensors tensors,
                            std::span<const Expected> expected, std::span<const int64_t> rows,
                            const std::stop_token& stop) {
  const Computation computation(problem, tensors, expected.front());
  const TensorSpec output = tensors_of(problem)[tensor_o];
  const auto keys_of = [&](const Query& query) {
    return std::tuple(query.batch, computation.kv_head_of(query));
  };
  std::vector<Query> queries;
  queries.reserve(rows.size());
  for (const int64_t row : rows) queries.push_back(query_at(output, row));
  std::sort(queries.begin(), queries.end(), [&](const Query& a, const Query& b) {
    return std::tuple(keys_of(a), a.position) < std::tuple(keys_of(b), b.position);
  });

  std::vector<std::span<const Query>> blocks;
  for (auto first = queries.begin(); first != queries.end(); first += std::ssize(blocks.back())) {
    const auto limit = first + std::min<int64_t>(block_rows, queries.end() - first);
    const auto has_other_keys = [&](const Query& q) { return keys_of(q) != keys_of(*first); };
    blocks.emplace_back(first, std::find_if(first, limit, has_other_keys));
  }
#pragma omp parallel for schedule(dynamic)
  for (int64_t block = 0; block < std::ssize(blocks); ++block) {
    if (!stop.stop_requested()) computation.attend(blocks[block]);
  }
}

}  // namespace fmha
