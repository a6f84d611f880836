#include "kernels/cuda/cuda_family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "device/cuda/nvrtc.hpp"
#include "problem/embedded.hpp"
#include "problem/text.hpp"

namespace fmha {

std::span<const EmbeddedFile> cuda_kernel_files();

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

CudaFamily::CudaFamily(std::string folder) : folder_(std::move(folder)) {
  // The hash covers the host code too, which decides the grid and the order of the work.
  std::string everything;
  for (const EmbeddedFile& file : cuda_kernel_files()) {
    const std::string name(file.name.substr(std::string_view("kernels/cuda/").size()));
    const bool shared =
        name == "cuda_family.cpp" || name.starts_with("common/") || name.starts_with("ptx/");
    if (!shared && !name.starts_with(folder_ + "/")) continue;
    everything += file.text;
    if (name.ends_with(".cu")) sources_.insert(sources_.begin(), {name, std::string(file.text)});
    if (name.ends_with(".cuh")) sources_.push_back({name, std::string(file.text)});
  }
  source_hash_ = content_hash(everything);
}

std::string CudaFamily::compiler() const { return cuda::compiler_version(); }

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

std::optional<std::string> CudaFamily::unsupported_key(const Problem& p) {
  if (p.op != OpKind::attention) return fmt::format("op {} is not supported", name_of(p.op));
  if (auto reason = out_of_range({{"head_dim", p.head_dim}, {"head_dim_v", p.head_dim_v}},
                                 {{"head_dim", 8, 256, 8}, {"head_dim_v", 8, 256, 8}})) {
    return reason;
  }
  if (p.batch * p.heads * p.seqlen_q > std::int64_t{1} << 30) {
    return "batch × heads × seqlen_q above 2^30 is not supported";
  }
  return std::nullopt;
}

std::int64_t CudaFamily::shared_bytes_each(const DeviceInfo& device, std::int64_t blocks) {
  constexpr int reserved_by_the_driver = 1024;
  return device.shared_bytes / blocks - reserved_by_the_driver;
}

std::optional<std::string> CudaFamily::too_much_shared(const DeviceInfo& device,
                                                       std::int64_t blocks, std::int64_t bytes) {
  const std::int64_t limit = shared_bytes_each(device, blocks);
  if (bytes <= limit) return std::nullopt;
  return fmt::format("needs {} of shared memory a block; occupancy {} leaves {}",
                     format_bytes(bytes), blocks, format_bytes(limit));
}

Program CudaFamily::make_program(const Task& task, Config definitions) const {
  const Problem& p = task.problem;
  definitions.insert({{"head_dim", p.head_dim},
                      {"head_dim_v", p.head_dim_v},
                      {"bf16", p.dtype == DType::bf16},
                      {"causal", p.mask != Mask::none},
                      {"window", p.window.has_value()},
                      {"softcap", p.softcap.has_value()},
                      {"sinks", p.sinks},
                      {"lse", p.lse},
                      {"ragged_q", !p.seqlens_q.empty()},
                      {"ragged_k", !p.seqlens_k.empty()},
                      {"paged", p.page_size.has_value()}});
  return {sources_, macros_of(definitions), cuda::compile_target(task.device)};
}

}  // namespace fmha
