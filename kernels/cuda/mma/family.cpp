// The parameters of cuda/mma, their defaults and their limits, and its launch.

#include <algorithm>

#include "common/host.hpp"
#include "device/cuda/function.hpp"
#include "device/fitted_defaults.hpp"
#include "kernels/cuda/cuda_family.hpp"
#include "kernels/families.hpp"
#include "mma/plan.cuh"

namespace fmha {

std::span<const EmbeddedFile> cuda_mma_files();

namespace {

/// For a config whose values are in range.
mma::Plan plan_of(const Task& task, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  return {static_cast<int>(task.problem.head_dim),
          static_cast<int>(task.problem.head_dim_v),
          value("tile_m"),
          value("tile_n"),
          value("occupancy"),
          value("stages"),
          has_fp8_kv(task.problem)};
}

/// A warp's live arrays, and what fragments, addresses and counters take beside them.
int registers_needed(const Problem& problem, const mma::Plan& plan, const Config& config) {
  const int queries = config.at("q_registers") != 0 ? round_up(plan.head_dim, 16) / 4 : 0;
  const int each_strip = plan.tile_n / 2 + round_up(plan.head_dim_v, 16) / 2 + queries + 4;
  // Padded rows take predicates to copy, and a wide Q in registers leaves no slack to schedule in.
  const bool is_padded = plan.head_dim % 64 != 0 || plan.head_dim_v % 64 != 0;
  const int extra = (is_padded ? 16 : 0) + (queries > 32 ? 24 : 0) + (problem.page_size ? 24 : 0);
  return plan.warp_rows() / 16 * each_strip + plan.tile_n / 4 + 16 + extra +
         registers_for_features(problem);
}

/// A warp with two strips reads K and V half as often, but that pays only if the tiles are many
/// enough to fill the GPU, and under a mask to even out their lengths.
std::int64_t default_tile_m(const Task& task) {
  const Problem& p = task.problem;
  const std::int64_t tiles = p.batch * p.heads * ceil_div(p.seqlen_q, 128);
  const std::int64_t too_few = std::int64_t{task.device.id.units} * (has_diagonal(p) ? 2 : 1);
  return p.seqlen_q > 64 && p.head_dim_v <= 128 && tiles > too_few ? 128 : 64;
}

/// For `deterministic`, whatever the batch. They fit every GPU.
Config fixed_tiles(const Problem& p) {
  return {{"tile_m", 64}, {"tile_n", width_of(p) > 128 ? 32 : 64}};
}

class MmaKernel : public Kernel {
 public:
  MmaKernel(const Task& task, const mma::Plan& plan, std::string_view image)
      : function_(image, "attention", plan.shared_bytes()), binder_(task.problem) {
    const Problem& p = task.problem;
    const auto heads = static_cast<int>(p.batch * p.heads);
    // Under a mask the longest tiles of a section start first.
    const auto section = static_cast<int>(has_diagonal(p) ? heads_per_cached_section(task) : 1);
    const auto tiles = static_cast<int>(ceil_div(p.seqlen_q, plan.tile_m));
    params_ = {.heads_per_section = Divisor::of(section),
               .tiles_per_head = Divisor::of(tiles),
               .heads_per_batch = Divisor::of(static_cast<int>(p.heads)),
               .batch = static_cast<int>(p.batch),
               .operands = {.rules = rules_of(p)}};
    grid_ = {ceil_div(heads, section) * section * tiles, plan.threads()};
  }

  void launch(const Arguments& arguments) override {
    binder_.bind(params_.operands, arguments);
    function_.launch(grid_, arguments.stream, params_);
  }

 private:
  cuda::Function function_;
  Binder binder_;
  cuda::Grid grid_;
  mma::Params params_;
};

class MmaFamily : public CudaFamily, public FittedDefaults {
 public:
  MmaFamily()
      : CudaFamily({"cuda/mma",
                    DeviceKind::cuda,
                    {key_lists::sizes, key_lists::dense_attention, key_lists::attention_features,
                     key_lists::serving_features, cache_formats, "deterministic"},
                    {{"tile_m", 64, 256, 64},
                     {"tile_n", 32, 256, 32},
                     {"occupancy", 1, 8},
                     {"stages", 2, 8},
                     {"q_registers", 0, 1}},
                    cuda_mma_files()}) {}

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    if (auto reason = older_than_ampere(task.device)) return reason;
    return bad_sizes(task.problem);
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    if (task.problem.deterministic) config.merge(fixed_tiles(task.problem));
    const std::int64_t tile_m = config.emplace("tile_m", default_tile_m(task)).first->second;
    // Two resident blocks hide each other's softmax, which is worth more than a larger tile.
    const std::vector<Preference> preferences{{"occupancy", {2, 1}},
                                              {"tile_n", {tile_m == 64 ? 128 : 64, 64, 32}},
                                              {"q_registers", {1, 0}},
                                              {"stages", {4, 3, 2}}};
    return first_feasible(task, std::move(config), preferences);
  }

  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override {
    if (auto reason = changes_bits(task.problem, config, fixed_tiles(task.problem))) return reason;
    const mma::Plan plan = plan_of(task, config);
    if (auto reason = too_much_shared(task.device, plan.occupancy, plan.shared_bytes())) {
      return reason;
    }
    return too_many_registers(plan.occupancy, plan.threads(),
                              registers_needed(task.problem, plan, config));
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
