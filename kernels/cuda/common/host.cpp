#include "common/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "device/cuda/discovery.hpp"
#include "kernels/shipped_family.hpp"
#include "problem/error.hpp"

namespace fmha {
namespace {

Descales descales_of(const Arguments& arguments, std::optional<std::size_t> index) {
  if (!index) return {};
  const TensorView& view = arguments.tensors[*index];
  return {static_cast<const float*>(view.data), static_cast<int>(view.strides[0]),
          static_cast<int>(view.strides[1])};
}

}  // namespace

Strided strided(const TensorView& view, const TensorSpec& spec) {
  const std::int64_t bytes = element_bytes(spec.dtype);
  const bool is_packed = spec.stored_shape.size() == 3;
  const Strided tensor{static_cast<char*>(view.data), bytes * view.strides[is_packed ? 2 : 0],
                       bytes * view.strides[1], bytes * view.strides[2]};
  const auto address = reinterpret_cast<std::uintptr_t>(view.data);
  if ((address | tensor.batch_stride | tensor.head_stride | tensor.position_stride) % 16 != 0) {
    throw InputError(fmt::format(
        "{}: the address must be a multiple of 16 bytes, and each stride one of {} elements",
        spec.name, 16 / bytes));
  }
  return tensor;
}

Rules rules_of(const Problem& p) {
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  const bool ends_aligned = p.mask != Mask::causal_top_left;
  // To the kernels a right window is a causal mask with its diagonal moved.
  const std::int64_t right = std::min(p.window_right.value_or(0), p.seqlen_q);
  const std::int64_t window =
      p.window ? std::min(*p.window, std::max(p.seqlen_q, p.seqlen_k)) + right : 0;
  return {.scale_log2 = static_cast<float>(softmax_scale(p) * std::numbers::log2e),
          .seqlen_q = narrow(p.seqlen_q),
          .seqlen_k = narrow(p.seqlen_k),
          .diagonal = ends_aligned ? narrow(p.seqlen_k - p.seqlen_q + right) : 0,
          .group = Divisor::of(narrow(p.heads / p.kv_heads)),
          .window = narrow(window),
          .heads = narrow(p.heads),
          .ends_aligned = ends_aligned,
          .cap_ratio = static_cast<float>(p.softcap ? softmax_scale(p) / *p.softcap : 0),
          .page_size = Divisor::of(narrow(p.page_size.value_or(1))),
          .window_right = narrow(right),
          .alibi_ratio = static_cast<float>(1 / softmax_scale(p))};
}

Binder::Binder(const Problem& problem)
    : side_(side_tensors_of(problem)), specs_(tensors_of(problem)), usual_(usual_sizes(problem)) {}

void Binder::bind(Rules& rules, const Arguments& arguments) const {
  rules.sinks = arguments.side_tensor<const float>(side_.sinks);
  rules.lse = arguments.side_tensor<float>(side_.lse);
  rules.seqlens_q = arguments.side_tensor<const int>(side_.seqlens_q);
  rules.seqlens_k = arguments.side_tensor<const int>(side_.seqlens_k);
  rules.page_table = arguments.side_tensor<const int>(side_.page_table);
  rules.slopes = arguments.side_tensor<const float>(side_.alibi);
  rules.offsets_q = arguments.side_tensor<const int>(side_.cu_seqlens_q);
  rules.offsets_k = arguments.side_tensor<const int>(side_.cu_seqlens_k);
  if (side_.descales[tensor_k]) {
    rules.q_descales = descales_of(arguments, side_.descales[tensor_q]);
    rules.k_descales = descales_of(arguments, side_.descales[tensor_k]);
    rules.v_descales = descales_of(arguments, side_.descales[tensor_v]);
  }
  const CallSizes sizes = arguments.sizes.or_else(usual_);
  rules.tokens_q = static_cast<int>(sizes.tokens_q);
  rules.tokens_k = static_cast<int>(sizes.tokens_k);
  if (!side_.page_table) return;
  rules.page_table_stride = arguments.tensors[*side_.page_table].strides[2];
  rules.last_page = static_cast<u32>(sizes.pages - 1);
}

void Binder::bind(Operands& operands, const Arguments& arguments) const {
  bind(operands.rules, arguments);
  operands.q = strided(arguments.tensors[tensor_q], specs_[tensor_q]);
  operands.k = strided(arguments.tensors[tensor_k], specs_[tensor_k]);
  operands.v = strided(arguments.tensors[tensor_v], specs_[tensor_v]);
  operands.o = strided(arguments.tensors[tensor_o], specs_[tensor_o]);
}

std::int64_t packed_rows(const Problem& problem) {
  return problem.heads / problem.kv_heads * problem.seqlen_q;
}

std::int64_t packed_tiles(const Problem& problem, std::int64_t tile_m) {
  return problem.batch * problem.kv_heads * ceil_div(packed_rows(problem), tile_m);
}

std::int64_t keys_in_use(const Problem& problem) {
  if (problem.mask == Mask::causal_top_left) return std::min(problem.seqlen_q, problem.seqlen_k);
  return std::min(problem.seqlen_q - 1 + problem.window.value_or(problem.seqlen_k),
                  problem.seqlen_k);
}

std::int64_t keys_in_window(const Problem& problem) {
  return std::min(keys_in_use(problem), problem.window.value_or(problem.seqlen_k));
}

std::int64_t heads_per_cached_section(const Task& task) {
  const Problem& p = task.problem;
  const std::int64_t kv_head_bytes =
      p.seqlen_k * (p.head_dim + p.head_dim_v) * element_bytes(kv_dtype_of(p));
  // Data that all multiprocessors read is held once in each half of the L2 cache.
  const std::int64_t cached =
      std::max<std::int64_t>(task.device.cache_bytes / 2 / kv_head_bytes, 1);
  const std::int64_t heads = p.batch * p.heads;
  return ceil_div(heads, ceil_div(heads, cached * (p.heads / p.kv_heads)));
}

int registers_for_features(const Problem& p) {
  return (p.window ? 4 : 0) + (p.softcap ? 8 : 0) + (is_ragged(p) ? 4 : 0) + (p.alibi ? 8 : 0) +
         (has_fp8_kv(p) ? 4 : 0);
}

// Earlier drivers cannot capture that in a graph.
bool can_start_early() { return cuda::offered_release() >= cuda::Release{12, 3}; }

std::optional<std::string> older_than_ampere(const DeviceInfo& device) {
  if (device.compute_capability >= 80) return std::nullopt;
  return fmt::format("needs sm_80 or later, not {}", device.id.arch);
}

std::optional<std::string> other_than_hopper(const DeviceInfo& device) {
  if (device.compute_capability == 90) return std::nullopt;
  return fmt::format("needs a Hopper GPU (sm_90), not {}", device.id.arch);
}

std::optional<std::string> too_many_registers(int occupancy, int threads, int needed) {
  // Each quarter of a multiprocessor has its own registers, and holds whole warps.
  const auto warps_in_a_quarter = static_cast<int>(ceil_div(occupancy * threads, 4 * 32));
  const int limit = std::min(512 / warps_in_a_quarter / 8 * 8, 255);
  return too_many_registers(occupancy, threads, needed, limit);
}

std::optional<std::string> too_many_registers(int occupancy, int threads, int needed, int limit) {
  if (needed <= limit) return std::nullopt;
  return fmt::format("needs {} registers a thread; occupancy {} with {} threads leaves {}", needed,
                     occupancy, threads, limit);
}

}  // namespace fmha
