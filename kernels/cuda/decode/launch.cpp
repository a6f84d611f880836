// Sharing a problem out among the blocks, and launching them.

#include "decode/launch.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/host.hpp"
#include "device/cuda/function.hpp"

namespace fmha {
namespace {

decode::Params make_params(const Problem& p, const decode::Plan& plan, int splits) {
  const std::int64_t rows = packed_rows(p);
  return {.splits = Divisor::of(splits),
          .tiles_per_head = Divisor::of(static_cast<int>(ceil_div(rows, plan.tile_m))),
          .kv_heads = Divisor::of(static_cast<int>(p.kv_heads)),
          .keys_per_split = static_cast<int>(ceil_div(keys_in_use(p), splits)),
          .rows = static_cast<int>(rows),
          .record_bytes_per_tile =
              splits * std::min<std::int64_t>(rows, plan.tile_m) * plan.record_bytes(),
          .operands = {.rules = rules_of(p)}};
}

class DecodeKernel : public Kernel {
 public:
  DecodeKernel(const Problem& problem, const decode::Plan& plan, int splits, std::string_view image)
      : function_(image, "attention", plan.shared_bytes()),
        binder_(problem),
        params_(make_params(problem, plan, splits)) {
    const std::int64_t tiles = packed_tiles(problem, plan.tile_m);
    grid_ = {tiles * splits, decode::Plan::threads, plan.cluster};
    if (splits == plan.cluster) return;
    constexpr int cache_line = 128;
    records_offset_ = ceil_div(tiles * std::int64_t{sizeof(u32)}, cache_line) * cache_line;
    workspace_bytes_ = records_offset_ + tiles * params_.record_bytes_per_tile;
  }

  void launch(const Arguments& arguments) override {
    if (workspace_bytes_ > 0 && arguments.workspace == nullptr) {
      throw std::invalid_argument(
          "cuda/decode needs a workspace when splits is above 1 and cluster is 0");
    }
    binder_.bind(params_.operands, arguments);
    params_.tickets = static_cast<u32*>(arguments.workspace);
    params_.records = static_cast<char*>(arguments.workspace) + records_offset_;
    function_.launch(grid_, arguments.stream, params_);
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  cuda::Function function_;
  Binder binder_;
  cuda::Grid grid_;
  decode::Params params_;
  std::int64_t records_offset_ = 0;
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> load_decode_kernel(const Problem& problem, const decode::Plan& plan,
                                           int splits, std::string_view image) {
  return std::make_unique<DecodeKernel>(problem, plan, splits, image);
}

}  // namespace fmha
