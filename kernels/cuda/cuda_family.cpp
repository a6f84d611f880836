#include "kernels/cuda/cuda_family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "device/cuda/nvrtc.hpp"
#include "problem/embedded.hpp"
#include "problem/text.hpp"

namespace fmha {

std::span<const EmbeddedFile> cuda_kernel_files();

CudaFamily::CudaFamily(std::string folder) : folder_(std::move(folder)) {
  // The hash covers the host code too, which decides the grid and the order of the work.
  std::string everything;
  for (const EmbeddedFile& file : cuda_kernel_files()) {
    const std::string name(file.name.substr(std::string_view("kernels/cuda/").size()));
    const bool shared = name.starts_with("common/") || name.starts_with("ptx/");
    if (!shared && !name.starts_with(folder_ + "/")) continue;
    everything += file.text;
    if (name.ends_with(".cu")) sources_.insert(sources_.begin(), {name, std::string(file.text)});
    if (name.ends_with(".cuh")) sources_.push_back({name, std::string(file.text)});
  }
  source_hash_ = content_hash(everything);
}

std::string CudaFamily::compiler() const { return cuda::compiler_version(); }

std::optional<std::string> CudaFamily::unsupported_key(const Problem& p) {
  if (p.op != OpKind::attention) return fmt::format("op {} is not supported", name_of(p.op));
  if (p.head_dim != 64 && p.head_dim != 128) {
    return fmt::format("head_dim {} is not supported; 64 and 128 are", p.head_dim);
  }
  if (p.head_dim_v != p.head_dim) return "head_dim_v different from head_dim is not supported";
  for (const auto& [key, used] : {std::pair{"window", p.window.has_value()},
                                  {"softcap", p.softcap.has_value()},
                                  {"sinks", p.sinks},
                                  {"seqlens_q", !p.seqlens_q.empty()},
                                  {"seqlens_k", !p.seqlens_k.empty()},
                                  {"page_size", p.page_size.has_value()},
                                  {"lse", p.lse}}) {
    if (used) return fmt::format("{} is not supported", key);
  }
  if (p.batch * p.heads * p.seqlen_q > std::int64_t{1} << 30) {
    return "batch × heads × seqlen_q above 2^30 is not supported";
  }
  return std::nullopt;
}

std::optional<std::string> CudaFamily::out_of_range(const Config& config,
                                                    std::initializer_list<Range> ranges) {
  for (const auto& [parameter, least, most, step] : ranges) {
    const std::int64_t value = config.at(parameter);
    if (value >= least && value <= most && value % step == 0) continue;
    return fmt::format("{} ({}) must be {}from {} to {}", parameter, value,
                       step > 1 ? fmt::format("a multiple of {} ", step) : "", least, most);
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
  definitions["head_dim"] = task.problem.head_dim;
  definitions["bf16"] = task.problem.dtype == DType::bf16;
  definitions["causal"] = task.problem.mask != Mask::none;
  Program program{sources_, {}, cuda::compile_target(task.device)};
  for (const auto& [parameter, value] : definitions) {
    std::string macro = parameter;
    std::transform(macro.begin(), macro.end(), macro.begin(), ::toupper);
    program.options.push_back(fmt::format("-D{}={}", macro, value));
  }
  return program;
}

float scale_log2(const Problem& problem) {
  return static_cast<float>(softmax_scale(problem) * std::numbers::log2e);
}

int causal_diagonal(const Problem& problem) {
  return problem.mask == Mask::causal ? static_cast<int>(problem.seqlen_k - problem.seqlen_q) : 0;
}

}  // namespace fmha
