// The parameters of cuda/mma, their defaults and their limits, and its launch.

#include "mma/family.hpp"

#include <algorithm>

#include "common/host.hpp"
#include "device/cuda/function.hpp"
#include "kernels/cuda/cuda_family.hpp"
#include "mma/plan.cuh"

namespace fmha {
namespace {

/// For a config whose values are in range.
mma::Plan plan_of(const Task& task, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  return {static_cast<int>(task.problem.head_dim), value("tile_m"), value("tile_n"),
          value("occupancy"), value("stages")};
}

/// A warp's live arrays, and what fragments, addresses and counters take beside them.
int registers_needed(const mma::Plan& plan, const Config& config) {
  const int queries = config.at("q_registers") != 0 ? plan.head_dim / 4 : 0;
  const int each_strip = plan.tile_n / 2 + plan.head_dim / 2 + queries + 4;
  return plan.warp_rows() / 16 * each_strip + plan.tile_n / 4 + 16;
}

/// A warp with two strips reads K and V half as often, but that pays only if the tiles are many
/// enough to fill the GPU, and under a mask to even out their lengths.
std::int64_t default_tile_m(const Task& task) {
  const Problem& p = task.problem;
  const std::int64_t tiles = p.batch * p.heads * ceil_div(p.seqlen_q, 128);
  const std::int64_t too_few = std::int64_t{task.device.id.units} * (p.mask == Mask::none ? 1 : 2);
  return p.seqlen_q > 64 && tiles > too_few ? 128 : 64;
}

/// Under a mask the longest tiles should start first, but only among heads few enough for their K
/// and V to stay in the L2 cache.
std::int64_t heads_per_section(const Task& task) {
  const Problem& p = task.problem;
  if (p.mask == Mask::none) return 1;
  const std::int64_t kv_head_bytes = 2 * p.seqlen_k * p.head_dim * element_bytes(p.dtype);
  const std::int64_t cached =
      std::max<std::int64_t>(task.device.cache_bytes / 2 / kv_head_bytes, 1);
  const std::int64_t heads = p.batch * p.heads;
  return ceil_div(heads, ceil_div(heads, cached * (p.heads / p.kv_heads)));
}

class MmaKernel : public Kernel {
 public:
  MmaKernel(const Task& task, const mma::Plan& plan, std::string_view image)
      : function_(image, "attention", plan.shared_bytes()) {
    const Problem& p = task.problem;
    const auto heads = static_cast<int>(p.batch * p.heads);
    const auto section = static_cast<int>(heads_per_section(task));
    const auto tiles = static_cast<int>(ceil_div(p.seqlen_q, plan.tile_m));
    params_ = {.operands = operands_of(p),
               .heads_per_section = Divisor::of(section),
               .tiles_per_head = Divisor::of(tiles),
               .heads_per_batch = Divisor::of(static_cast<int>(p.heads)),
               .batch = static_cast<int>(p.batch)};
    grid_ = {ceil_div(heads, section) * section * tiles, plan.threads()};
  }

  void launch(const Arguments& arguments) override {
    bind_tensors(params_.operands, arguments);
    function_.launch(grid_, arguments.stream, params_);
  }

 private:
  cuda::Function function_;
  cuda::Grid grid_;
  mma::Params params_;
};

class MmaFamily : public CudaFamily {
 public:
  MmaFamily() : CudaFamily("mma") {}

  [[nodiscard]] std::vector<std::string> parameters() const override {
    return {"tile_m", "tile_n", "occupancy", "stages", "q_registers"};
  }

  [[nodiscard]] std::optional<std::string> unsupported(const Task& task) const override {
    if (auto reason = older_than_ampere(task.device)) return reason;
    return unsupported_key(task.problem);
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    const std::int64_t tile_m = config.emplace("tile_m", default_tile_m(task)).first->second;
    // Two resident blocks hide each other's softmax, which is worth more than a larger tile.
    const std::vector<Preference> preferences{{"occupancy", {2, 1}},
                                              {"tile_n", {tile_m == 64 ? 128 : 64, 64, 32}},
                                              {"q_registers", {1, 0}},
                                              {"stages", {4, 3, 2}}};
    return first_feasible(*this, task, std::move(config), preferences);
  }

  [[nodiscard]] std::optional<std::string> infeasible(const Task& task,
                                                      const Config& config) const override {
    if (auto reason = out_of_range(config, {{"tile_m", 64, 256, 64},
                                            {"tile_n", 32, 256, 32},
                                            {"occupancy", 1, 8},
                                            {"stages", 2, 8},
                                            {"q_registers", 0, 1}})) {
      return reason;
    }
    const mma::Plan plan = plan_of(task, config);
    if (auto reason = too_much_shared(task.device, plan.occupancy, plan.shared_bytes())) {
      return reason;
    }
    return too_many_registers(plan.occupancy, plan.threads(), registers_needed(plan, config));
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    return make_program(task, config);
  }

  [[nodiscard]] std::int64_t dynamic_shared_bytes(const Task& task,
                                                  const Config& config) const override {
    return plan_of(task, config).shared_bytes();
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const override {
    return std::make_unique<MmaKernel>(task, plan_of(task, config), image);
  }
};

}  // namespace

std::shared_ptr<const Family> cuda_mma_family() { return std::make_shared<MmaFamily>(); }

}  // namespace fmha
