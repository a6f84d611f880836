// Sharing a problem out among the blocks, and launching them.

#include "hopper/launch.hpp"

#include <algorithm>
#include <bit>

#include "common/host.hpp"
#include "device/cuda/function.hpp"
#include "device/cuda/tensor_map_cache.hpp"

namespace fmha {
namespace {

Divisor divisor(std::int64_t value) { return Divisor::of(static_cast<int>(value)); }

/// Everything but the tensor maps. schedule.cuh explains jobs and sections.
hopper::Params make_params(const Task& task, int tile_m) {
  const Problem& p = task.problem;
  const std::int64_t jobs_per_head = ceil_div(p.seqlen_q, tile_m);
  const std::int64_t heads = p.batch * p.heads;
  const std::int64_t heads_per_section = heads_per_cached_section(task);
  const std::int64_t last_section = (heads - 1) / heads_per_section;

  return {.jobs_per_head = divisor(jobs_per_head),
          .heads_per_batch = divisor(p.heads),
          .jobs_per_section = divisor(heads_per_section * jobs_per_head),
          .heads_per_section = divisor(heads_per_section),
          .heads_in_last_section = divisor(heads - last_section * heads_per_section),
          .last_section = static_cast<int>(last_section),
          .jobs = static_cast<int>(heads * jobs_per_head),
          .rules = rules_of(p)};
}

class HopperKernel : public Kernel {
 public:
  HopperKernel(const Task& task, const hopper::Plan& plan, std::string_view image)
      : function_(image, "attention", plan.shared_bytes()),
        binder_(task.problem),
        params_(make_params(task, plan.tile_m)) {
    const std::vector<TensorSpec> specs = tensors_of(task.problem);
    maps_ = {{specs[tensor_q], hopper::warpgroup_rows},
             {specs[tensor_k], plan.box_keys},
             {specs[tensor_v], plan.box_keys},
             {specs[tensor_o], hopper::warp_rows}};
    const int resident = task.device.id.units * plan.occupancy;
    grid_ = {std::min(params_.jobs, resident), plan.threads()};
  }

  void launch(const Arguments& arguments) override {
    const auto map = [&](AttentionTensor tensor) {
      return std::bit_cast<TensorMap>(maps_[tensor].get(arguments.tensors[tensor]));
    };
    if (arguments.pages != 0) {
      maps_[tensor_k].set_outermost_size(arguments.pages);
      maps_[tensor_v].set_outermost_size(arguments.pages);
    }
    binder_.bind(params_.rules, arguments);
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
  Binder binder_;
  cuda::Grid grid_;
  std::vector<cuda::TensorMapCache> maps_;
  hopper::Params params_;
};

}  // namespace

std::unique_ptr<Kernel> load_hopper_kernel(const Task& task, const hopper::Plan& plan,
                                           std::string_view image) {
  return std::make_unique<HopperKernel>(task, plan, image);
}

}  // namespace fmha
