// The launch of cuda/serving, which depends on a batch's capacity and not on its lengths.

#include "serving/launch.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "common/host.hpp"
#include "device/cuda/function.hpp"
#include "device/cuda/tensor_map_cache.hpp"
#include "serving/plan.cuh"

namespace fmha {
namespace {

/// The most that Survey::parts_of() can lead to, whatever the lengths.
std::int64_t most_records(const Task& task, const hopper::Plan& plan, int grain) {
  const Problem& p = task.problem;
  const std::int64_t rows = packed_rows(p);
  const std::int64_t heads = p.batch * p.kv_heads;
  if (p.deterministic) {
    const std::int64_t parts =
        ceil_div(p.seqlen_k, plan.tile_n) / (serving::fixed_part_keys / plan.tile_n);
    return heads * std::min<std::int64_t>(rows, serving::most_fixed_rows) *
           std::min(parts, most_serving_parts(p));
  }
  // No part is under a share, or `grain` times less for a single strip. The rest is for rounding.
  const std::int64_t rows_a_share =
      std::max<std::int64_t>(grain * std::min<std::int64_t>(rows, hopper::warp_rows), plan.tile_m);
  return rows_a_share * task.device.id.units * 102 / 100;
}

class ServingKernel : public Kernel {
 public:
  ServingKernel(const Task& task, const hopper::Plan& plan, int grain, bool uses_tma,
                std::string_view image)
      : function_(image, "attention", serving::shared_bytes(plan)),
        binder_(task.problem),
        grid_{task.device.id.units, plan.threads()} {
    const Problem& p = task.problem;
    const std::int64_t records = most_records(task, plan, grain);
    params_ = {.operands = {.rules = rules_of(p)},
               .blocks = task.device.id.units,
               .batch = static_cast<int>(p.batch),
               .kv_heads = Divisor::of(static_cast<int>(p.kv_heads)),
               .most_parts = static_cast<int>(most_serving_parts(p)),
               .grain = static_cast<float>(grain),
               .record_count = static_cast<int>(records)};
    workspace_bytes_ = serving::records_offset + records * serving::record_bytes(plan.head_dim_v);
    if (plan.is_wide()) {
      merge_.emplace(image, "merge");
      merge_grid_ = {.blocks = grid_.blocks * serving::merge_occupancy,
                     .threads = serving::merge_threads,
                     .starts_early = can_start_early()};
    }
    if (!uses_tma) return;
    const std::vector<TensorSpec> specs = tensors_of(p);
    maps_ = {{specs[tensor_k], {.positions = plan.box_keys, .in_words = true}},
             {specs[tensor_v], {.positions = plan.box_keys, .in_words = true}}};
  }

  void launch(const Arguments& arguments) override {
    if (arguments.workspace == nullptr)
      throw std::invalid_argument("cuda/serving needs a workspace");
    binder_.bind(params_.operands, arguments);
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      if (arguments.sizes.pages != 0) maps_[i].set_size(0, arguments.sizes.pages);
      if (arguments.sizes.tokens_k != 0) maps_[i].set_size(2, arguments.sizes.tokens_k);
      (i == 0 ? params_.k : params_.v) =
          std::bit_cast<TensorMap>(maps_[i].get(arguments.tensors[tensor_k + i]));
    }
    params_.counters = static_cast<serving::Counters*>(arguments.workspace);
    params_.records = static_cast<char*>(arguments.workspace) + serving::records_offset;
    function_.launch(grid_, arguments.stream, params_);
    if (merge_) merge_->launch(merge_grid_, arguments.stream, params_);
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  [[nodiscard]] CacheCounts tensor_map_counts() const override { return cuda::total_counts(maps_); }

 private:
  cuda::Function function_;
  std::optional<cuda::Function> merge_;
  Binder binder_;
  cuda::Grid grid_;
  cuda::Grid merge_grid_;
  std::vector<cuda::TensorMapCache> maps_;  ///< Of K and V, or none.
  serving::Params params_{};
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace

std::int64_t most_serving_parts(const Problem& p) {
  return std::max<std::int64_t>((p.deterministic ? 128 : 256) / p.kv_heads,
                                p.deterministic ? 8 : 16);
}

std::unique_ptr<Kernel> load_serving_kernel(const Task& task, const hopper::Plan& plan, int grain,
                                            bool uses_tma, std::string_view image) {
  return std::make_unique<ServingKernel>(task, plan, grain, uses_tma, image);
}

}  // namespace fmha
