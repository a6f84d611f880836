// Sharing a problem out among the blocks, and launching them.

#include "hopper/launch.hpp"

#include <bit>
#include <stdexcept>

#include "common/host.hpp"
#include "device/cuda/function.hpp"
#include "device/cuda/tensor_map_cache.hpp"

namespace fmha {
namespace {

Divisor divisor(std::int64_t value) { return Divisor::of(static_cast<int>(value)); }

int merge_ways(int splits) {
  const auto ways = std::bit_ceil<std::uint64_t>(ceil_div(splits, hopper::parts_a_way));
  return merges_apart(splits) ? static_cast<int>(ways) : 0;
}

/// Everything but the tensors and the workspace. schedule.cuh explains jobs and sections.
hopper::Params make_params(const Task& task, const hopper::Plan& plan, const Waves& waves) {
  const Problem& p = task.problem;
  const std::int64_t heads = p.batch * p.heads / plan.packed_heads;
  const std::int64_t jobs_per_head = waves.jobs / heads;
  const std::int64_t heads_per_section =
      ceil_div(heads_per_cached_section(task), plan.packed_heads);

  return {.jobs_per_head = divisor(jobs_per_head),
          .heads_per_batch = divisor(p.heads / plan.packed_heads),
          .sections = hopper::Sections::of(heads, jobs_per_head, heads_per_section),
          .jobs = waves.jobs,
          .rules = rules_of(p),
          .last_wave = {.first_job = waves.jobs - waves.split_jobs,
                        .splits = divisor(waves.splits),
                        .merge_ways = merge_ways(waves.splits)}};
}

class HopperKernel : public Kernel {
 public:
  HopperKernel(const Task& task, const hopper::Plan& plan, const Waves& waves,
               std::string_view image)
      : function_(image, "attention", plan.shared_bytes()),
        binder_(task.problem),
        grid_{waves.blocks, plan.threads()},
        params_(make_params(task, plan, waves)) {
    std::vector<TensorSpec> specs = tensors_of(task.problem);
    if (task.problem.mask == Mask::causal_top_left && !task.problem.page_size) {
      // Values that no query sees may be NaN. Beyond the end of its map, TMA brings zeros instead.
      specs[tensor_v].sizes[2] = keys_in_use(task.problem);
    }
    const int heads = plan.packed_heads;
    maps_ = {{specs[tensor_q],
              {.positions = hopper::warpgroup_rows / heads, .heads = heads, .in_words = true}},
             {specs[tensor_k], {.positions = plan.box_keys, .in_words = true}},
             {specs[tensor_v], {.positions = plan.box_keys, .in_words = true}}};
    output_ = specs[tensor_o];
    if (!plan.is_skewed()) {
      maps_.emplace_back(output_,
                         cuda::Box{.positions = hopper::warp_rows / heads, .heads = heads});
    }
    if (waves.split_jobs == 0) return;
    // Every kernel keeps the same bytes for tickets, so that plans can share a workspace.
    constexpr std::int64_t most_resident_warps = 64;
    records_offset_ = task.device.id.units * most_resident_warps * std::int64_t{sizeof(u32)};
    const std::int64_t parts = std::int64_t{waves.split_jobs} * waves.splits;
    workspace_bytes_ = records_offset_ + parts * plan.consumer_warps() * plan.record_bytes();
    const int ways = params_.last_wave.merge_ways;
    if (ways == 0) return;
    merge_.emplace(image, "merge");
    merge_grid_ = {
        .blocks = waves.split_jobs * ways * plan.merge_warps() * 32 / hopper::merge_block_threads,
        .threads = hopper::merge_block_threads,
        .starts_early = can_start_early()};
  }

  void launch(const Arguments& arguments) override {
    if (workspace_bytes_ > 0 && arguments.workspace == nullptr) {
      throw std::invalid_argument("cuda/hopper needs a workspace when it splits the keys");
    }
    const auto map = [&](AttentionTensor tensor) {
      return std::bit_cast<TensorMap>(maps_[tensor].get(arguments.tensors[tensor]));
    };
    if (arguments.sizes.pages != 0) {
      maps_[tensor_k].set_size(0, arguments.sizes.pages);
      maps_[tensor_v].set_size(0, arguments.sizes.pages);
    }
    binder_.bind(params_.rules, arguments);
    params_.q = map(tensor_q);
    params_.k = map(tensor_k);
    params_.v = map(tensor_v);
    if (maps_.size() > tensor_o) params_.o = map(tensor_o);
    params_.output = strided(arguments.tensors[tensor_o], output_);
    params_.last_wave.tickets = static_cast<u32*>(arguments.workspace);
    params_.last_wave.records = static_cast<char*>(arguments.workspace) + records_offset_;
    function_.launch(grid_, arguments.stream, params_);
    if (merge_) merge_->launch(merge_grid_, arguments.stream, params_);
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  [[nodiscard]] CacheCounts tensor_map_counts() const override { return cuda::total_counts(maps_); }

 private:
  cuda::Function function_;
  std::optional<cuda::Function> merge_;
  Binder binder_;
  TensorSpec output_;
  cuda::Grid grid_;
  cuda::Grid merge_grid_;
  std::vector<cuda::TensorMapCache> maps_;  ///< O has none if warps are skewed.
  hopper::Params params_;
  std::int64_t records_offset_ = 0;
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> load_hopper_kernel(const Task& task, const hopper::Plan& plan,
                                           const Waves& waves, std::string_view image) {
  return std::make_unique<HopperKernel>(task, plan, waves, image);
}

}  // namespace fmha
