// Sharing a problem out among the blocks, and launching them.

#include "hopper/launch.hpp"

#include <algorithm>
#include <bit>

#include "device/cuda/function.hpp"
#include "device/cuda/tensor_map_cache.hpp"
#include "kernels/cuda/cuda_family.hpp"

namespace fmha {
namespace {

Divisor divisor(std::int64_t value) { return Divisor::of(static_cast<int>(value)); }

/// Everything but the tensor maps. schedule.cuh explains jobs, lanes and sections.
hopper::Params make_params(const Task& task, int tile_m, int cluster) {
  const Problem& p = task.problem;
  const int lane_heads = cluster_spans_heads(p, cluster) ? cluster : 1;
  const std::int64_t jobs_per_lane = ceil_div(p.seqlen_q, tile_m * (cluster / lane_heads));
  const std::int64_t lanes = p.batch * p.heads / lane_heads;
  const std::int64_t group = p.heads / p.kv_heads;

  // Data that all multiprocessors read is held once in each half of the L2 cache.
  const std::int64_t kv_head_bytes = 2 * p.seqlen_k * p.head_dim * element_bytes(p.dtype);
  const std::int64_t cached_heads =
      std::max<std::int64_t>(task.device.cache_bytes / 2 / kv_head_bytes, 1);
  const std::int64_t sections = ceil_div(lanes, cached_heads * group / lane_heads);
  const std::int64_t lanes_per_section = ceil_div(lanes, sections);
  const std::int64_t last_section = (lanes - 1) / lanes_per_section;

  return {.scale_log2 = scale_log2(p),
          .seqlen_q = static_cast<int>(p.seqlen_q),
          .seqlen_k = static_cast<int>(p.seqlen_k),
          .diagonal = causal_diagonal(p),
          .group = divisor(group),
          .jobs = static_cast<int>(lanes * jobs_per_lane),
          .jobs_per_lane = divisor(jobs_per_lane),
          .lanes_per_batch = divisor(p.heads / lane_heads),
          .jobs_per_section = divisor(lanes_per_section * jobs_per_lane),
          .lanes_per_section = divisor(lanes_per_section),
          .lanes_in_last_section = divisor(lanes - last_section * lanes_per_section),
          .last_section = static_cast<int>(last_section)};
}

class HopperKernel : public Kernel {
 public:
  HopperKernel(const Task& task, const hopper::Plan& plan, int cluster, std::string_view image)
      : function_(image, "attention", plan.shared_bytes()),
        params_(make_params(task, plan.tile_m, cluster)) {
    const std::vector<TensorSpec> specs = tensors_of(task.problem);
    maps_ = {{specs[tensor_q], hopper::warpgroup_rows},
             {specs[tensor_k], plan.tile_n / cluster},
             {specs[tensor_v], plan.tile_n / cluster},
             {specs[tensor_o], hopper::warp_rows}};
    const int resident = std::max(task.device.id.units * plan.occupancy / cluster, 1);
    grid_ = {std::min(params_.jobs, resident) * cluster, plan.threads(), cluster};
  }

  void launch(const Arguments& arguments) override {
    const auto map = [&](AttentionTensor tensor) {
      return std::bit_cast<TensorMap>(maps_[tensor].get(arguments.tensors[tensor]));
    };
    params_.q = map(tensor_q);
    params_.k = map(tensor_k);
    params_.v = map(tensor_v);
    params_.o = map(tensor_o);
    function_.launch(grid_, arguments.stream, params_);
  }

  [[nodiscard]] CacheCounts tensor_map_counts() const override {
    CacheCounts total;
    for (const cuda::TensorMapCache& cache : maps_) {
      total.hits += cache.counts().hits;
      total.misses += cache.counts().misses;
    }
    return total;
  }

 private:
  cuda::Function function_;
  cuda::Grid grid_;
  std::vector<cuda::TensorMapCache> maps_;
  hopper::Params params_;
};

}  // namespace

bool cluster_spans_heads(const Problem& problem, int cluster) {
  return cluster > 1 && problem.heads / problem.kv_heads % cluster == 0;
}

std::unique_ptr<Kernel> load_hopper_kernel(const Task& task, const hopper::Plan& plan, int cluster,
                                           std::string_view image) {
  return std::make_unique<HopperKernel>(task, plan, cluster, image);
}

}  // namespace fmha
