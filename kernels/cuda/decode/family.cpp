// The parameters of cuda/decode, their defaults and their limits.

#include "decode/family.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/host.hpp"
#include "decode/launch.hpp"
#include "kernels/cuda/cuda_family.hpp"

namespace fmha {
namespace {

constexpr int most_tokens = 16;
constexpr int most_splits = 128;
/// Bounds the workspace. So many blocks fill any GPU many times over.
constexpr int most_split_blocks = 16384;

/// For a config whose values are in range.
decode::Plan plan_of(const Task& task, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  return {static_cast<int>(task.problem.head_dim),
          value("tile_m"),
          value("tile_n"),
          value("occupancy"),
          value("stages"),
          value("warps")};
}

/// A warp's live arrays, and what fragments, addresses and counters take beside them.
int registers_needed(const decode::Plan& plan) {
  return plan.slice_keys() * 3 / 4 + plan.head_dim * 3 / 4 + 40;
}

/// The smallest tile that holds a KV head's rows, or that leaves no multiprocessor two blocks.
std::int64_t default_tile_m(const Task& task) {
  for (const int tile_m : {16, 32}) {
    if (packed_rows(task.problem) <= tile_m) return tile_m;
    const bool short_keys = keys_in_use(task.problem) <= 1024;
    if (short_keys && packed_tiles(task.problem, tile_m) <= task.device.id.units) return tile_m;
  }
  return 64;
}

/// As many as keep the blocks to one wave, with enough keys each to be worth the merge.
std::int64_t default_splits(const Task& task, std::int64_t tile_m) {
  const std::int64_t room = task.device.id.units / packed_tiles(task.problem, tile_m);
  const std::int64_t worthwhile = keys_in_use(task.problem) / 128;
  return std::clamp<std::int64_t>(std::min(room, worthwhile), 1, most_splits);
}

class DecodeFamily : public CudaFamily {
 public:
  DecodeFamily() : CudaFamily("decode") {}

  [[nodiscard]] std::vector<std::string> parameters() const override {
    return {"tile_m", "tile_n", "occupancy", "stages", "warps", "splits"};
  }

  [[nodiscard]] std::optional<std::string> unsupported(const Task& task) const override {
    if (auto reason = older_than_ampere(task.device)) return reason;
    if (auto reason = unsupported_key(task.problem)) return reason;
    // A prefill so small that no multiprocessor gets two tiles is bound by latency, as decoding is.
    const Problem& p = task.problem;
    if (p.seqlen_q <= most_tokens || packed_tiles(p, 16) <= task.device.id.units) {
      return std::nullopt;
    }
    return fmt::format("seqlen_q ({}) is above {}, with rows enough to fill the GPU", p.seqlen_q,
                       most_tokens);
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    config.emplace("tile_m", default_tile_m(task));
    const std::int64_t tile_m = std::clamp<std::int64_t>(config["tile_m"], 16, 128);
    const std::vector<Preference> preferences{{"splits", {default_splits(task, tile_m)}},
                                              {"tile_n", {64, 128}},
                                              {"warps", {4, 8, 2, 1, 4}},
                                              {"occupancy", {1}},
                                              {"stages", {6, 5, 4, 3, 2}}};
    return first_feasible(*this, task, std::move(config), preferences);
  }

  [[nodiscard]] std::optional<std::string> infeasible(const Task& task,
                                                      const Config& config) const override {
    if (auto reason = out_of_range(config, {{"tile_m", 16, 128, 16},
                                            {"tile_n", 16, 256, 16},
                                            {"occupancy", 1, 8},
                                            {"stages", 2, 16},
                                            {"warps", 1, 8},
                                            {"splits", 1, most_splits}})) {
      return reason;
    }
    for (const char* parameter : {"tile_m", "tile_n", "warps"}) {
      if (auto reason = not_power_of_two(config, parameter)) return reason;
    }
    const decode::Plan plan = plan_of(task, config);
    if (plan.warps < plan.strips()) {
      return fmt::format("tile_m ({}) must be at most 16 × warps ({})", plan.tile_m, plan.warps);
    }
    if (plan.slice_keys() < 16 || plan.tile_n * plan.head_dim < 8 * plan.threads()) {
      return fmt::format("tile_m ({}) × tile_n ({}) is too little to share among {} warps",
                         plan.tile_m, plan.tile_n, plan.warps);
    }
    const std::int64_t tiles = packed_tiles(task.problem, plan.tile_m);
    if (config.at("splits") > 1 && tiles * config.at("splits") > most_split_blocks) {
      return fmt::format("splits ({}) × {} tiles is above {} blocks", config.at("splits"), tiles,
                         most_split_blocks);
    }
    if (auto reason = too_much_shared(task.device, plan.occupancy, plan.shared_bytes())) {
      return reason;
    }
    return too_many_registers(plan.occupancy, plan.threads(), registers_needed(plan));
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    Config definitions = config;
    definitions.erase("splits");
    return make_program(task, definitions);
  }

  [[nodiscard]] std::int64_t dynamic_shared_bytes(const Task& task,
                                                  const Config& config) const override {
    return plan_of(task, config).shared_bytes();
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const override {
    return load_decode_kernel(task.problem, plan_of(task, config),
                              static_cast<int>(config.at("splits")), image);
  }
};

}  // namespace

std::shared_ptr<const Family> cuda_decode_family() { return std::make_shared<DecodeFamily>(); }

}  // namespace fmha
