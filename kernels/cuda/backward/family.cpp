// The parameters of cuda/backward, their defaults and their limits.

#include <fmt/core.h>

#include "backward/launch.hpp"
#include "common/host.hpp"
#include "kernels/cuda/cuda_family.hpp"
#include "kernels/families.hpp"

namespace fmha {

std::span<const EmbeddedFile> cuda_backward_files();

namespace {

constexpr int most_splits = 16;

/// Whether jobs have all lengths, down from that of the first keys.
bool is_triangular(const Problem& p) {
  return has_diagonal(p) && !p.window && 2 * p.seqlen_q > p.seqlen_k;
}

/// The divisor of the group that ends soonest, counting waves of jobs and the steps of each.
std::int64_t default_splits(const Task& task) {
  const Problem& p = task.problem;
  const std::int64_t group = p.heads / p.kv_heads;
  const std::int64_t jobs = p.batch * p.kv_heads * ceil_div(p.seqlen_k, backward::tile_n);
  const std::int64_t wave = std::int64_t{task.device.id.units} * (is_triangular(p) ? 2 : 1);
  const std::int64_t queries =
      std::min(p.seqlen_q, p.window.value_or(p.seqlen_q) + backward::tile_n);
  const std::int64_t steps = group * ceil_div(queries * (p.head_dim + p.head_dim_v), 64 * 256);
  const auto cost = [&](std::int64_t splits) {
    return ceil_div(jobs * splits, wave) * (steps / splits + 1 + splits);
  };
  std::int64_t best = 1;
  // Many waves lose little to the last one, and their parts would take much memory.
  for (std::int64_t splits = 2; splits <= most_splits && jobs < 2 * wave; ++splits) {
    if (group % splits == 0 && cost(splits) * 10 < cost(best) * 9) best = splits;
  }
  return best;
}

/// For a config whose values are in range.
backward::Plan plan_of(const Problem& p, const Config& config) {
  const auto value = [&](const char* name) { return static_cast<int>(config.at(name)); };
  return {static_cast<int>(p.head_dim),
          static_cast<int>(p.head_dim_v),
          value("tile_m"),
          value("stages"),
          value("k_stages"),
          value("slices"),
          value("splits")};
}

class BackwardFamily : public CudaFamily {
 public:
  BackwardFamily()
      : CudaFamily({"cuda/backward",
                    DeviceKind::cuda,
                    {key_lists::sizes, key_lists::serving_features,
                     "op=attention_backward dtype=fp16|bf16 mask=none|causal|causal_top_left",
                     "window softcap sinks seqlens_q seqlens_k deterministic"},
                    {{"tile_m", 32, 128, 16},
                     {"stages", 2, 4},
                     {"k_stages", 1, 2},
                     {"slices", 1, 2},
                     {"splits", 1, most_splits},
                     {"section", 1, 64},
                     {"zigzag", 0, 1}},
                    cuda_backward_files()}) {}

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    if (auto reason = other_than_hopper(task.device)) return reason;
    const Problem& p = task.problem;
    if (p.batch * p.kv_heads * ceil_div(p.seqlen_k, backward::tile_n) > std::int64_t{1} << 25) {
      return "batch × kv_heads × seqlen_k above 2^32 is not supported";
    }
    return bad_sizes(p, p.layout == Layout::thd ? 34 : 30);
  }

  [[nodiscard]] Config complete(const Task& task, Config config) const override {
    const Problem& p = task.problem;
    config.insert({"splits", default_splits(task)});
    const bool zigzag =
        is_triangular(p) && p.heads / p.kv_heads > config.at("splits") && !p.deterministic;
    const bool is_narrow = width_of(p) <= 64;
    // A taller tile reads K and V less often, but leaves no room for the next job's K.
    const bool is_long = !p.window && p.seqlen_q >= (has_diagonal(p) ? 8192 : 4096);
    const std::vector<Preference> preferences{
        {"zigzag", {zigzag}}, {"section", {p.deterministic || (is_narrow && !zigzag) ? 8 : 4}},
        {"slices", {1, 2}},   {"tile_m", {128, is_long ? 80 : 64, 64, 32}},
        {"k_stages", {2, 1}}, {"stages", {2}}};
    return first_feasible(task, std::move(config), preferences);
  }

  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override {
    const backward::Plan plan = plan_of(task.problem, config);
    if (plan.piece_queries() % 16 != 0) {
      return fmt::format("tile_m ({}) must be a multiple of 32 for this head_dim", plan.tile_m);
    }
    if (const Problem& p = task.problem; p.heads / p.kv_heads % plan.splits != 0) {
      return fmt::format("splits ({}) must divide the {} heads of a group", plan.splits,
                         p.heads / p.kv_heads);
    }
    if (auto reason = too_much_shared(task.device, 1, plan.shared_bytes())) return reason;
    const int needed = plan.array_registers() + 16 + registers_for_features(task.problem);
    return too_many_registers(1, backward::threads, needed, plan.consumer_registers());
  }

  [[nodiscard]] std::optional<Program> program(const Task& task,
                                               const Config& config) const override {
    Config definitions = config;
    definitions.erase("section");
    definitions.erase("zigzag");
    definitions["deterministic"] = task.problem.deterministic;
    return make_program(task, definitions);
  }

  [[nodiscard]] std::int64_t dynamic_shared_bytes(const Task& task,
                                                  const Config& config) const override {
    return plan_of(task.problem, config).shared_bytes();
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const override {
    const JobOrder order{config.at("section") * task.device.id.units / 4, config.at("zigzag") != 0};
    return load_backward_kernel(task, plan_of(task.problem, config), order, image);
  }

 private:
  [[nodiscard]] Config for_other_sizes(const Config& config) const override {
    Config tiles = config;
    for (const char* of_the_sizes : {"splits", "zigzag"}) tiles.erase(of_the_sizes);
    return tiles;
  }
};

}  // namespace

std::shared_ptr<const Family> cuda_backward_family() { return std::make_shared<BackwardFamily>(); }

}  // namespace fmha
