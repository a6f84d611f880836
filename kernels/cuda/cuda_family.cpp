#include "kernels/cuda/cuda_family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/host.hpp"
#include "problem/text.hpp"

namespace fmha {
namespace {

/// Whether what decides the best tiles is within a factor of two, up to where it ceases to matter.
bool is_near(const Problem& a, const Problem& b, const DeviceInfo& device) {
  const auto near = [](std::int64_t one, std::int64_t other, std::int64_t plenty) {
    return std::min(std::max(one, other), plenty) <= 2 * std::min(one, other);
  };
  const auto rows = [](const Problem& p) { return p.batch * p.heads * p.seqlen_q; };
  return near(a.seqlen_q, b.seqlen_q, 2048) && near(a.seqlen_k, b.seqlen_k, 4096) &&
         near(rows(a), rows(b), std::int64_t{1024} * device.id.units);
}

}  // namespace

std::optional<Config> CudaFamily::carry_over(const Task& task, const Problem& tuned,
                                             const Config& config) const {
  if (!is_near(task.problem, tuned, task.device)) return std::nullopt;
  const auto sizes = [](const Problem& p) {
    return std::array{p.batch, p.heads, p.kv_heads, p.seqlen_q, p.seqlen_k};
  };
  const Config kept = sizes(task.problem) == sizes(tuned) ? config : for_other_sizes(config);
  // The family that won is a better guess than a slower one whose config happens to fit.
  return infeasible(task, complete(task, kept)) ? Config{} : kept;
}

Config CudaFamily::cheapest_feasible(const Task& task, Config given, const TilesByCost& tiles,
                                     std::span<const Preference> preferences) const {
  for (const auto& [cost, values] : tiles) {
    Config tried = given;
    tried.insert(values.begin(), values.end());
    tried = first_feasible(task, std::move(tried), preferences);
    if (!infeasible(task, tried)) return tried;
  }
  return first_feasible(task, std::move(given), preferences);
}

std::optional<std::string> CudaFamily::bad_sizes(const Problem& p, int rows_log2, HeadDims widest) {
  // Rows are copied in chunks of 16 bytes.
  const int step = has_fp8_kv(p) ? 16 : 8;
  if (auto reason = out_of_range(
          {{"head_dim", p.head_dim}, {"head_dim_v", p.head_dim_v}},
          {{"head_dim", step, widest.qk, step}, {"head_dim_v", step, widest.v, step}})) {
    return reason;
  }
  if (p.batch * p.heads * p.seqlen_q > std::int64_t{1} << rows_log2) {
    return fmt::format("batch × heads × seqlen_q above 2^{} is not supported", rows_log2);
  }
  return std::nullopt;
}

std::optional<std::string> CudaFamily::too_much_shared(const DeviceInfo& device,
                                                       std::int64_t blocks, std::int64_t bytes) {
  constexpr int reserved_by_the_driver = 1024;
  const std::int64_t limit = device.shared_bytes / blocks - reserved_by_the_driver;
  if (bytes <= limit) return std::nullopt;
  return fmt::format("needs {} of shared memory a block; occupancy {} leaves {}",
                     format_bytes(bytes), blocks, format_bytes(limit));
}

Program CudaFamily::make_program(const Task& task, Config definitions, std::string folder) const {
  const Problem& p = task.problem;
  const bool is_packed = p.layout == Layout::thd;
  definitions.insert({{"head_dim", p.head_dim},
                      {"head_dim_v", p.head_dim_v},
                      {"bf16", p.dtype == DType::bf16},
                      {"causal", has_diagonal(p)},
                      {"window", p.window.has_value()},
                      {"softcap", p.softcap.has_value()},
                      {"sinks", p.sinks},
                      {"lse", p.lse},
                      {"ragged_q", is_packed || !p.seqlens_q.empty()},
                      {"ragged_k", is_packed || !p.seqlens_k.empty()},
                      {"paged", p.page_size.has_value()},
                      {"packed", is_packed},
                      {"alibi", p.alibi},
                      {"fp8_q", has_fp8_q(p)},
                      {"fp8_kv", has_fp8_kv(p)}});
  if (folder.empty()) folder = name().substr(sizeof("cuda"));
  return program_of(task, folder + "/kernel.cu", definitions);
}

}  // namespace fmha
