#include <algorithm>
#include <cmath>

#include "ops/attention/batch_layout.hpp"
#include "ops/attention/sharp.hpp"
#include "ops/attention/visible_keys.hpp"
#include "ops/random.hpp"
#include "ops/rounding.hpp"

namespace fmha::reference::attention {
namespace {

using std::int64_t;

constexpr Random seed(0x666d6861);
constexpr int64_t task_rows = 256;

void narrow_row(std::span<const float> row, DType dtype, std::uint16_t* to) {
#pragma omp simd
  for (std::size_t i = 0; i < row.size(); ++i) to[i] = reference::narrow(row[i], dtype);
}

void generate_tensor(const Problem& problem, Pattern pattern, AttentionTensor tensor,
                     HostTensors tensors) {
  const reference::InputRows rows(problem, tensors, tensor);
  const Random random = seed[static_cast<std::uint64_t>(pattern)];
  const int64_t heads = rows.spec().sizes[1];
  const int64_t parts =
      ceil_div(tensor == tensor_q ? problem.seqlen_q : problem.seqlen_k, task_rows);
#pragma omp parallel for schedule(guided)
  for (int64_t task = 0; task < problem.batch * heads * parts; ++task) {
    const int64_t batch = task / parts / heads;
    const int64_t head = task / parts % heads;
    const int64_t first = task % parts * task_rows;
    std::optional<SharpHead> sharp;
    if (pattern == Pattern::sharp && tensor != tensor_v) {
      sharp.emplace(problem, random[tensor_k], batch, head / (heads / problem.kv_heads));
    }
    std::vector<float> row(rows.spec().row_length());
    for (int64_t position = first; position < first + task_rows; ++position) {
      std::uint16_t* const to = rows.find(batch, head, position);
      if (to == nullptr) continue;
      if (!sharp) {
        random[tensor][batch][head][position].fill_normal(row);
      } else if (tensor == tensor_q) {
        sharp->fill_query(head, position, row);
      } else {
        sharp->fill_key(position, row);
      }
      narrow_row(row, problem.dtype, to);
    }
  }
}

/// Each sink weighs about as much as the keys of a row together, so that a mistake in it shows.
void generate_sinks(const Problem& problem, Pattern pattern, float* sinks) {
  const reference::Sequence sequence(problem, 0);
  const auto keys = sequence.visible_keys(sequence.queries - 1);
  const double centre = pattern == Pattern::sharp ? SharpHead::peak_score(problem)
                                                  : std::log1p(keys.end - keys.first);
  for (int64_t head = 0; head < problem.heads; ++head) {
    sinks[head] = static_cast<float>(centre) + seed[tensor_o][head].normal() / 2;
  }
}

}  // namespace

void generate_inputs(const Problem& problem, Pattern pattern, HostTensors tensors) {
  reference::lay_out_batch(problem, tensors);
  for (const AttentionTensor tensor : {tensor_q, tensor_k, tensor_v}) {
    generate_tensor(problem, pattern, tensor, tensors);
  }
  if (problem.sinks) {
    generate_sinks(problem, pattern, reinterpret_cast<float*>(tensors[tensor_o + 1]));
  }
}

}  // namespace fmha::reference::attention
