// The parameters of cuda/decode, their defaults and their limits.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/host.hpp"
#include "decode/launch.hpp"
#include "device/fitted_defaults.hpp"
#include "kernels/cuda/cuda_family.hpp"
#include "kernels/families.hpp"

namespace fmha {

std::span<const EmbeddedFile> cuda_decode_files();

namespace {

constexpr int most_tokens = 16;
constexpr int most_splits = 128;
constexpr int largest_cluster = 8;
constexpr unsigned widest_merge = 16;
/// Bounds the workspace. So many blocks fill any GPU many times over.
constexpr int most_split_blocks = 16384;

/// For a config whose values are in range.
decode::Plan plan_of(const Task& task, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  return {static_cast<int>(task.problem.head_dim),
          static_cast<int>(task.problem.head_dim_v),
          value("tile_m"),
          value("tile_n"),
          value("occupancy"),
          value("stages"),
          value("cluster") != 0 ? value("splits") : 1,
          has_fp8_kv(task.problem)};
}

/// A warp's live arrays, and what fragments, addresses and counters take beside them.
int registers_needed(const Problem& problem, const decode::Plan& plan) {
  const int queries = plan.q_in_registers() ? round_up(plan.head_dim, 16) / 4 : 0;
  return plan.slice_keys() * 3 / 4 + queries + round_up(plan.head_dim_v, 16) / 2 + 40 +
         registers_for_features(problem) + (problem.page_size ? 8 : 0);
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

/// Whether three blocks fit on a multiprocessor with no spills. They even out its loads.
bool suits_three_blocks(const Task& task) {
  const Problem& p = task.problem;
  return task.device.compute_capability == 90 && width_of(p) <= 128 &&
         registers_for_features(p) == 0 && !p.page_size;
}

/// Whether a ring of 128 keys, or the inbox of a cluster, leaves no room for a second block.
bool has_long_rows(const Problem& p) { return width_of(p) * element_bytes(kv_dtype_of(p)) > 256; }

/// Where half the multiprocessors can take all that the memory gives, as on an H100, the fewest
/// splits that make so many blocks. With narrow heads, more only slow the memory down.
std::optional<std::int64_t> splits_that_fill_the_memory(const Task& task, std::int64_t tiles) {
  constexpr double gbps_a_block = 53;
  const Problem& p = task.problem;
  const std::int64_t units = task.device.id.units;
  if (!task.device.memory_gbps || !suits_three_blocks(task) || tiles > units ||
      tiles * largest_cluster <= units || width_of(p) > 64 || packed_rows(p) > 16 ||
      bytes_of(p) <= task.device.cache_bytes) {
    return std::nullopt;
  }
  const auto blocks = static_cast<std::int64_t>(std::ceil(*task.device.memory_gbps / gbps_a_block));
  if (2 * blocks > units) return std::nullopt;
  return std::bit_ceil<std::uint64_t>(ceil_div(blocks, tiles));
}

/// As many as keep the blocks to one wave, with enough keys each to be worth the merge. If that
/// would load the multiprocessors unevenly, and three blocks fit on each, twice as many.
std::int64_t default_splits(const Task& task, std::int64_t tile_m, bool cluster) {
  const std::int64_t keys = keys_in_use(task.problem);
  const std::int64_t tiles = packed_tiles(task.problem, tile_m);
  const std::int64_t units = task.device.id.units;
  if (const auto splits = splits_that_fill_the_memory(task, tiles)) return *splits;
  const std::int64_t room = units / tiles;
  if (cluster) {
    // A cluster lies within one GPC, so clusters of 4 or 8 may reach only 120 of 132
    // multiprocessors.
    const bool overflows =
        has_long_rows(task.problem) && room >= 4 &&
        11 * tiles * static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(room)) > 10 * units;
    const std::int64_t fitting = overflows ? room / 2 : room;
    const std::int64_t most = keys < 512 ? largest_cluster / 2 : largest_cluster;
    const std::int64_t splits = std::bit_floor<std::uint64_t>(
        std::clamp<std::int64_t>(std::min(fitting, keys / 32), 1, most));
    const bool doubles = suits_three_blocks(task) && splits < most && keys >= 400 * splits &&
                         2 * tiles * splits > units && 2 * tiles * splits <= 3 * units;
    return doubles ? 2 * splits : splits;
  }
  // One block merges rows × splits records, and a record takes about as long as a key.
  const std::int64_t rows = std::min(packed_rows(task.problem), tile_m);
  const std::int64_t balanced = std::lround(std::sqrt(keys / rows));
  return std::clamp<std::int64_t>(std::min({room, keys / 256, balanced}), 1, most_splits / 2);
}

/// A cluster is the quicker way to merge, unless its few splits leave most of the GPU idle: about
/// half the multiprocessors can take all that the memory gives.
bool prefers_cluster(const Task& task, std::int64_t tile_m) {
  if (task.device.compute_capability != 90) return false;
  // With two clusters on some GPCs and one on others, reading from memory took up to 18% longer.
  const std::int64_t blocks = packed_tiles(task.problem, tile_m) * largest_cluster;
  const bool is_uneven = 2 * blocks > task.device.id.units &&
                         6 * blocks < 5 * task.device.id.units && packed_rows(task.problem) <= 16 &&
                         bytes_of(task.problem) > task.device.cache_bytes;
  return !is_uneven && default_splits(task, tile_m, true) > 1 &&
         default_splits(task, tile_m, false) <= 2 * largest_cluster;
}

std::optional<std::string> bad_splits(const Task& task, const Config& config) {
  const std::int64_t splits = config.at("splits");
  const std::int64_t tiles = packed_tiles(task.problem, config.at("tile_m"));
  if (splits > 1 && tiles * splits > most_split_blocks) {
    return fmt::format("splits ({}) × {} tiles is above {} blocks", splits, tiles,
                       most_split_blocks);
  }
  if (config.at("cluster") == 0) return std::nullopt;
  if (task.device.compute_capability < 90) {
    return fmt::format("cluster (1) needs sm_90 or later, not {}", task.device.id.arch);
  }
  if (splits == 2 || splits == 4 || splits == largest_cluster) return std::nullopt;
  return fmt::format("splits ({}) must be 2, 4 or 8 in a cluster", splits);
}

class DecodeFamily : public CudaFamily, public FittedDefaults {
 public:
  DecodeFamily()
      : CudaFamily({"cuda/decode",
                    DeviceKind::cuda,
                    {key_lists::sizes, key_lists::dense_attention, key_lists::attention_features,
                     key_lists::serving_features, cache_formats},
                    {{"tile_m", 16, 64, Range::powers_of_two},
                     {"tile_n", 64, 256, 64},
                     {"occupancy", 1, 8},
                     {"stages", 2, 8},
                     {"splits", 1, most_splits},
                     {"cluster", 0, 1}},
                    cuda_decode_files()}) {}

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    if (auto reason = older_than_ampere(task.device)) return reason;
    if (auto reason = bad_sizes(task.problem)) return reason;
    // A prefill so small that no multiprocessor gets two tiles is bound by latency, as decoding is.
    const Problem& p = task.problem;
    if (p.seqlen_q <= most_tokens || packed_tiles(p, 16) <= task.device.id.units) {
      return std::nullopt;
    }
    return fmt::format("seqlen_q ({}) is above {}, with rows enough to fill the GPU", p.seqlen_q,
                       most_tokens);
  }

  /// With many rows for each key, Hopper's wgmma outruns mma.sync once the work outweighs its
  /// start. And there the whole GPU merges many splits, which here is left to one block.
  [[nodiscard]] bool yields(const Task& task) const override {
    constexpr std::int64_t much_work = 100'000'000;
    constexpr std::int64_t largest_quick_record = 512;
    const Problem& p = task.problem;
    if (task.device.compute_capability != 90) return false;
    const std::int64_t rows = packed_rows(p);
    const std::int64_t tile_m = default_tile_m(task);
    const bool merges_slowly = !p.page_size && !has_fp8_kv(p) &&
                               rows * p.head_dim_v > largest_quick_record &&
                               default_splits(task, tile_m, false) > 2 * largest_cluster;
    const bool is_much = p.batch * p.heads * p.seqlen_q * keys_in_use(p) * p.head_dim > much_work ||
                         packed_tiles(p, 16) > task.device.id.units || tile_m == 64;
    return merges_slowly || (rows > 16 && is_much);
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    config.emplace("tile_m", default_tile_m(task));
    const std::int64_t tile_m = std::clamp<std::int64_t>(config["tile_m"], 16, 64);
    const bool cluster =
        config.contains("cluster") ? config["cluster"] != 0 : prefers_cluster(task, tile_m);
    config.emplace("splits",
                   std::max<std::int64_t>(default_splits(task, tile_m, cluster), cluster ? 2 : 1));
    const std::int64_t splits = std::clamp<std::int64_t>(config["splits"], 1, most_splits);

    // A block that has a multiprocessor to itself makes up for that with a deeper ring.
    const std::int64_t blocks = packed_tiles(task.problem, tile_m) * splits;
    const bool few_blocks = 4 * blocks <= 3 * task.device.id.units;
    const bool may_have_three = !config.contains("occupancy") || config["occupancy"] == 3;
    const bool many_blocks = may_have_three && blocks > task.device.id.units &&
                             splits <= largest_cluster && suits_three_blocks(task);
    const bool shares_units =
        many_blocks || (blocks > task.device.id.units && has_long_rows(task.problem));
    const bool long_tiles = keys_in_use(task.problem) > 64 * splits &&
                            task.device.shared_bytes > 200 << 10 && !shares_units;
    Preference occupancy{"occupancy", {2, 1}};
    if (few_blocks) occupancy.values = {1};
    if (many_blocks) occupancy.values = {3, 2, 1};
    const std::vector<Preference> preferences{
        {"cluster", {task.device.compute_capability == 90, 0}},
        {"tile_n", {long_tiles ? 128 : 64, 64}},
        occupancy,
        {"stages", {6, 5, 4, 3, 2}}};
    return first_feasible(task, std::move(config), preferences);
  }

  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override {
    if (auto reason = bad_splits(task, config)) return reason;
    const decode::Plan plan = plan_of(task, config);
    if (auto reason = too_much_shared(task.device, plan.occupancy, plan.shared_bytes())) {
      return reason;
    }
    return too_many_registers(plan.occupancy, decode::Plan::threads,
                              registers_needed(task.problem, plan));
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    Config definitions = config;
    // Counts of splits up to the same power of two share a program.
    definitions.erase("splits");
    definitions["merge_width"] =
        std::min(std::bit_ceil(static_cast<unsigned>(config.at("splits"))), widest_merge);
    definitions["cluster"] = plan_of(task, config).cluster;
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

 private:
  [[nodiscard]] Config for_other_sizes(const Config& /*config*/) const override { return {}; }
};

}  // namespace

std::shared_ptr<const Family> cuda_decode_family() { return std::make_shared<DecodeFamily>(); }

}  // namespace fmha
