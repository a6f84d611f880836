// The parameters of cuda/hopper, their defaults and their limits.

#include <fmt/core.h>

#include <numeric>

#include "common/host.hpp"
#include "device/fitted_defaults.hpp"
#include "hopper/cost_model.hpp"
#include "hopper/definitions.hpp"
#include "hopper/launch.hpp"
#include "hopper/limits.hpp"
#include "kernels/cuda/cuda_family.hpp"
#include "kernels/families.hpp"
#include "problem/tiling.hpp"

namespace fmha {

std::span<const EmbeddedFile> cuda_hopper_files();

namespace {

constexpr int most_stages = 8;

/// For a config whose values are in range.
hopper::Plan plan_of(const Task& task, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  const Problem& p = task.problem;
  return {static_cast<int>(p.head_dim),
          static_cast<int>(p.head_dim_v),
          value("tile_m"),
          value("tile_n"),
          value("occupancy"),
          value("stages"),
          std::gcd(value("tile_n"), static_cast<int>(p.page_size.value_or(0))),
          hopper_packed_heads(p, value("tile_m")),
          /*gathers=*/false,
          has_fp8_q(p),
          has_fp8_kv(p),
          has_fp8_weights(p)};
}

Waves waves_of(const Task& task, const hopper::Plan& plan, const Config& config) {
  const auto splits = static_cast<int>(config.at("splits"));
  return waves_of(task, plan, splits > 0 ? splits : cheapest_splits(task, plan));
}

class HopperFamily : public CudaFamily, public FittedDefaults {
 public:
  HopperFamily()
      : CudaFamily({"cuda/hopper",
                    DeviceKind::cuda,
                    {key_lists::sizes, key_lists::dense_attention, key_lists::attention_features,
                     cache_formats, "window_right alibi"},
                    {{"tile_m", 64, 256, 64},
                     {"tile_n", 16, 256, 16},
                     {"occupancy", 1, 8},
                     {"stages", 2, most_stages},
                     {"q_registers", 0, 1},
                     {"splits", 0, most_hopper_splits}},
                    cuda_hopper_files()}) {}

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    if (auto reason = other_than_hopper(task.device)) return reason;
    if (const auto page_size = task.problem.page_size; page_size && *page_size % 16 != 0) {
      return fmt::format("page_size ({}) is not a multiple of 16", *page_size);
    }
    return bad_sizes(task.problem);
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    const std::vector<Preference> preferences{{"splits", {0}},
                                              {"tile_m", {128}},
                                              {"occupancy", {1}},
                                              {"tile_n", {default_tile_n(task.problem), 64}},
                                              {"stages", {most_stages, 7, 6, 5, 4, 3, 2}},
                                              {"q_registers", {1, 0}}};
    if (config.contains("tile_m") || config.contains("tile_n") || config.contains("occupancy")) {
      return first_feasible(task, std::move(config), preferences);
    }
    return cheapest_feasible(task, std::move(config), hopper_tiles_by_cost(task), preferences);
  }

  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override {
    const hopper::Plan plan = plan_of(task, config);
    if (plan.fp8_weights && plan.tile_n % 32 != 0) {
      return fmt::format("tile_n ({}) must be a multiple of 32 for FP8 weights", plan.tile_n);
    }
    if (auto reason = too_much_shared(task.device, plan.occupancy, plan.shared_bytes())) {
      return reason;
    }
    return too_many_registers(task.problem, plan, config.at("q_registers") != 0);
  }

  [[nodiscard]] Config for_fewer_keys(const Task& task, const Config& config) const override {
    Config settled = config;
    settled["splits"] = waves_of(task, plan_of(task, config), config).splits;
    return settled;
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    Config definitions = config;
    definitions.erase("splits");
    const hopper::Plan plan = plan_of(task, config);
    definitions.merge(definitions_of(plan));
    definitions["splits_keys"] = waves_of(task, plan, config).split_jobs > 0;
    definitions["sorts_jobs"] = pays_to_sort_jobs(task, Traffic(task.problem), plan);
    return make_program(task, definitions);
  }

  [[nodiscard]] std::int64_t dynamic_shared_bytes(const Task& task,
                                                  const Config& config) const override {
    return plan_of(task, config).shared_bytes();
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const override {
    const hopper::Plan plan = plan_of(task, config);
    return load_hopper_kernel(task, plan, waves_of(task, plan, config), image);
  }

 private:
  [[nodiscard]] Config for_other_sizes(const Config& config) const override {
    Config tiles = config;
    tiles.erase("splits");
    return tiles;
  }
};

}  // namespace

std::shared_ptr<const Family> cuda_hopper_family() { return std::make_shared<HopperFamily>(); }

}  // namespace fmha
