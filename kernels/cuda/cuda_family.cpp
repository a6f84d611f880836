#include "kernels/cuda/cuda_family.hpp"

#include <fmt/core.h>

#include <algorithm>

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
