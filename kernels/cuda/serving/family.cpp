// The parameters of cuda/serving, their defaults and their limits.

#include <fmt/core.h>

#include <bit>
#include <numeric>

#include "common/host.hpp"
#include "device/fitted_defaults.hpp"
#include "hopper/definitions.hpp"
#include "hopper/limits.hpp"
#include "kernels/cuda/cuda_family.hpp"
#include "kernels/families.hpp"
#include "serving/cost_model.hpp"
#include "serving/launch.hpp"
#include "serving/plan.cuh"

namespace fmha {

std::span<const EmbeddedFile> cuda_serving_files();

namespace {

/// The fewest keys in a box of TMA.
constexpr int least_box_keys = 16;

bool suits_tma(const Problem& p) { return p.page_size.value_or(0) % least_box_keys == 0; }

bool has_odd_group(const Problem& p) {
  return !std::has_single_bit(static_cast<std::uint64_t>(p.heads / p.kv_heads));
}

bool is_wide(const Problem& p) {
  return hopper::Plan{static_cast<int>(p.head_dim), static_cast<int>(p.head_dim_v)}.is_wide();
}

std::optional<std::string> bad_wide_head(const Problem& p) {
  if (has_fp8_kv(p)) return "fp8 needs head_dim and head_dim_v of 256 at most";
  if (p.head_dim_v % 128 == 0) return std::nullopt;
  return fmt::format("head_dim_v ({}) must be a multiple of 128 if a head dim is above 256",
                     p.head_dim_v);
}

std::optional<std::string> bad_for_the_width(const Problem& p, const Config& config) {
  if (!is_wide(p)) {
    if (config.at("stages") >= 3) return std::nullopt;
    return "stages (2) needs a head dim above 256";
  }
  if (config.at("tile_m") == hopper::warpgroup_rows && config.at("q_registers") == 0) {
    return std::nullopt;
  }
  return "a head dim above 256 needs tile_m 64 and q_registers 0";
}

/// For a config whose values are in range.
hopper::Plan plan_of(const Task& task, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  const Problem& p = task.problem;
  return {.head_dim = static_cast<int>(p.head_dim),
          .head_dim_v = static_cast<int>(p.head_dim_v),
          .tile_m = value("tile_m"),
          .tile_n = value("tile_n"),
          .occupancy = 1,
          .stages = value("stages"),
          .box_keys =
              std::gcd(value("tile_n"),
                       suits_tma(p) ? static_cast<int>(p.page_size.value_or(0)) : least_box_keys),
          .packed_heads = static_cast<int>(p.heads / p.kv_heads),
          .gathers = true,
          .fp8_q = has_fp8_q(p),
          .fp8_kv = has_fp8_kv(p),
          .shares_tiles = is_wide(p) && p.shared_kv};
}

/// For `deterministic`, so they depend on no size of the batch.
Config fixed_tiles(const Problem& p) {
  const bool is_long = width_of(p) > 128;
  const int tile_m = is_wide(p) || (is_long && has_fp8_kv(p)) ? 64 : 128;
  // The widest outputs leave too few registers for 64 keys beside both of these features.
  if (p.head_dim_v > 240 && p.softcap && p.alibi) return {{"tile_m", tile_m}, {"tile_n", 32}};
  return {{"tile_m", tile_m}, {"tile_n", is_long || has_fp8_kv(p) ? 64 : default_tile_n(p)}};
}

std::vector<Preference> preferences_for(const Problem& p) {
  if (is_wide(p)) {
    return {{"tile_m", {64}}, {"tile_n", {64, 32}}, {"stages", {4, 3, 2}}, {"q_registers", {0}}};
  }
  Preference rows{"tile_m", {192, 128, 64}};
  Preference stages{"stages", {8, 7, 6, 5, 4, 3}};
  if (has_fp8_kv(p) && width_of(p) <= 128) {
    // Decoding too gains from a second consumer, as all their warps share a tile's keys.
    return {{"tile_m", {128, 64}}, {"tile_n", {128, 64}}, stages, {"q_registers", {1, 0}}};
  }
  if (has_fp8_kv(p)) {
    rows.values = {128, 64};
    // An FP8 tile fills half of its stage, so it takes more stages to keep memory as busy.
    stages.values = {12, 10, 8, 6, 5, 4, 3};
  }
  if (packed_rows(p) <= hopper::warpgroup_rows) rows.values = {64};
  return {rows, {"tile_n", {width_of(p) <= 64 ? 128 : 64}}, stages, {"q_registers", {1, 0}}};
}

class ServingFamily : public CudaFamily, public FittedDefaults {
 public:
  ServingFamily()
      : CudaFamily({"cuda/serving",
                    DeviceKind::cuda,
                    {key_lists::sizes, key_lists::dense_attention, key_lists::attention_features,
                     key_lists::serving_features, cache_formats, "deterministic"},
                    {{"tile_m", 64, 192, 64},
                     {"tile_n", 32, 256, 32},
                     {"stages", 2, 12},
                     {"q_registers", 0, 1},
                     {"tma", 0, 1},
                     {"grain", 1, 32}},
                    cuda_serving_files()}) {}

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    const Problem& p = task.problem;
    if (auto reason = other_than_hopper(task.device)) return reason;
    if (auto reason = is_wide(p) ? bad_wide_head(p) : std::nullopt) return reason;
    if (!is_wide(p) && !is_ragged(p) && !p.page_size && !p.deterministic && !has_odd_group(p)) {
      return "seqlens_q, seqlens_k and page_size are not given, so there is nothing to schedule";
    }
    if (packed_rows(p) > std::int64_t{1} << 30) {
      return "heads / kv_heads × seqlen_q above 2^30 is not supported";
    }
    // A packed batch never has every sequence at its longest, and counts only its tiles.
    return bad_sizes(p, p.layout == Layout::thd ? 36 : 30, {576, 512});
  }

  /// Static splits balance a few sequences as well, and start some microseconds sooner, which
  /// uneven lengths make up for only in a large batch.
  [[nodiscard]] bool suits_any_lengths(const Task& task) const override {
    constexpr std::int64_t many_bytes = std::int64_t{512} << 20;
    constexpr std::int64_t many_flops = 100'000'000'000;
    Problem full = task.problem;
    if (full.layout == Layout::thd || is_wide(full)) return true;
    if (!is_ragged(full) || full.batch < 4) return false;
    full.seqlens_q = full.seqlens_k = {};
    return bytes_of(full) >= many_bytes || flops_of(full) >= many_flops;
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    const Problem& p = task.problem;
    if (p.deterministic) config.merge(fixed_tiles(p));
    config.insert({{"tma", suits_tma(p)}, {"grain", default_serving_grain}});
    // A large batch's lengths are unknown, and it has jobs enough for the tallest tiles.
    if (config.contains("tile_m") || config.contains("tile_n") || has_fp8_kv(p) ||
        suits_any_lengths(task)) {
      return first_feasible(task, std::move(config), preferences_for(p));
    }
    return cheapest_feasible(task, std::move(config), serving_tiles_by_cost(task),
                             preferences_for(p));
  }

  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override {
    const Problem& p = task.problem;
    if (auto reason = changes_bits(p, config, fixed_tiles(p))) return reason;
    if (config.at("tma") != 0 && !suits_tma(p)) {
      return fmt::format("tma (1) needs a page_size that is a multiple of {}", least_box_keys);
    }
    if (auto reason = bad_for_the_width(p, config)) return reason;
    const hopper::Plan plan = plan_of(task, config);
    if (auto reason = too_much_shared(task.device, 1, serving::shared_bytes(plan))) return reason;
    return too_many_registers(p, plan, config.at("q_registers") != 0);
  }

  /// The kernel adapts to the lengths, so a config suits a larger capacity too.
  [[nodiscard]] std::optional<Config> carry_over(const Task& task, const Problem& /*tuned*/,
                                                 const Config& config) const override {
    return infeasible(task, complete(task, config)) ? Config{} : config;
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    Config definitions = config;
    definitions.erase("grain");
    const hopper::Plan plan = plan_of(task, config);
    definitions.merge(definitions_of(plan));
    definitions.insert({{"splits_keys", 1}, {"deterministic", task.problem.deterministic}});
    return make_program(task, definitions, plan.is_wide() ? "wide" : "serving");
  }

  [[nodiscard]] std::int64_t dynamic_shared_bytes(const Task& task,
                                                  const Config& config) const override {
    return serving::shared_bytes(plan_of(task, config));
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const override {
    return load_serving_kernel(task, plan_of(task, config), static_cast<int>(config.at("grain")),
                               config.at("tma") != 0, image);
  }
};

}  // namespace

std::shared_ptr<const Family> cuda_serving_family() { return std::make_shared<ServingFamily>(); }

}  // namespace fmha
