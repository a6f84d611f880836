// The targets and parameters of hip/wmma and hip/mfma, with their defaults and their limits.

#include "kernels/hip/families.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "kernels/hip/hip_family.hpp"
#include "kernels/parameters.hpp"

namespace fmha {
namespace {

using Target = HipFamily::Target;

constexpr std::array rdna{
    Target{"gfx1100", 1536, 24, 16, 128}, Target{"gfx1101", 1536, 24, 16, 128},
    Target{"gfx1102", 1024, 16, 16, 128}, Target{"gfx1103", 1024, 16, 16, 128},
    Target{"gfx1150", 1024, 16, 16, 128}, Target{"gfx1151", 1536, 24, 16, 128}};

constexpr std::array cdna{Target{"gfx90a", 512, 8, 8, 64}, Target{"gfx942", 512, 8, 8, 64},
                          Target{"gfx950", 512, 8, 8, 160, 1280}};

/// A wave takes one strip of rows, or several once the block has eight waves.
amd::Plan plan_with(int wave_lanes, const Problem& problem, const Config& config) {
  const auto tile_m = static_cast<int>(config.at("tile_m"));
  return {wave_lanes, static_cast<int>(problem.head_dim), tile_m,
          static_cast<int>(config.at("tile_n")), std::min(2 * tile_m / wave_lanes, 8)};
}

std::optional<std::string> bad_tile(const Config& config, int shortest, int side) {
  const std::int64_t tile_m = config.at("tile_m");
  if (tile_m < shortest || tile_m > 256 || !std::has_single_bit<std::uint64_t>(tile_m)) {
    return fmt::format("tile_m ({}) must be a power of two from {} to 256", tile_m, shortest);
  }
  return out_of_range(config, {{"tile_n", side, 256, side}});
}

class WmmaFamily : public HipFamily {
 public:
  WmmaFamily() : HipFamily("hip/wmma", rdna) {}

  [[nodiscard]] std::vector<std::string> parameters() const override {
    return {"tile_m", "tile_n", "occupancy", "pipelined", "fuse_k"};
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    if (!config.contains("pipelined")) {
      const bool fuses = config.contains("fuse_k") && config["fuse_k"] != 0;
      const auto rows = config.contains("tile_m") ? config["tile_m"] : task.problem.seqlen_q;
      config["pipelined"] = !fuses && rows > 16;
    }
    const bool pipelined = config["pipelined"] != 0;
    config.emplace("tile_m", pipelined ? default_tile_m(task, 64, 128) : 16);
    config.emplace("fuse_k", !pipelined);
    // If nothing fits, the reason is given for an occupancy of 2, which suits blocks of any size.
    const std::vector<Preference> preferences{{"tile_n", {pipelined ? 64 : 32, 32, 16}},
                                              {"occupancy", {8, 7, 6, 5, 4, 3, 2, 1, 2}}};
    return first_feasible(*this, task, std::move(config), preferences);
  }

 private:
  [[nodiscard]] std::optional<std::string> malformed(const Config& config) const override {
    if (auto reason = out_of_range(config, {{"pipelined", 0, 1}, {"fuse_k", 0, 1}})) return reason;
    const bool pipelined = config.at("pipelined") != 0;
    if (pipelined && config.at("fuse_k") != 0) return "fuse_k (1) needs pipelined=0";
    if (!pipelined && config.at("tile_m") > 32) {
      return fmt::format("tile_m ({}) must be 16 or 32 with pipelined=0", config.at("tile_m"));
    }
    return bad_tile(config, pipelined ? 32 : 16, 16);
  }

  [[nodiscard]] amd::Plan plan_of(const Problem& problem, const Config& config) const override {
    amd::Plan plan = plan_with(32, problem, config);
    if (config.at("pipelined") == 0) plan.waves = 1;
    plan.fuse_k = config.at("fuse_k") != 0;
    return plan;
  }
};

class MfmaFamily : public HipFamily {
 public:
  MfmaFamily() : HipFamily("hip/mfma", cdna) {}

  [[nodiscard]] std::vector<std::string> parameters() const override {
    return {"tile_m", "tile_n", "occupancy"};
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    config.emplace("tile_m", default_tile_m(task, 64, 256));
    // A second wave on a SIMD hides the first one's softmax, which is worth more than a wider tile.
    const std::vector<Preference> preferences{{"occupancy", {2, 1}}, {"tile_n", {64, 32}}};
    return first_feasible(*this, task, std::move(config), preferences);
  }

 private:
  [[nodiscard]] std::optional<std::string> malformed(const Config& config) const override {
    return bad_tile(config, 64, 32);
  }

  [[nodiscard]] amd::Plan plan_of(const Problem& problem, const Config& config) const override {
    return plan_with(64, problem, config);
  }
};

}  // namespace

std::shared_ptr<const Family> hip_wmma_family() { return std::make_shared<WmmaFamily>(); }
std::shared_ptr<const Family> hip_mfma_family() { return std::make_shared<MfmaFamily>(); }

}  // namespace fmha
