#include "kernels/fused/gpu/blocks.hpp"

namespace fmha::fused {
namespace {

using std::int64_t;

gpu::Grid elementwise_grid(const Problem& problem, const Config& config, const char* threads,
                           const char* rows) {
  const int64_t each = config.at(threads) * config.at(rows) * config.at("vector");
  return {ceil_div(problem.rows * problem.features, each), static_cast<int>(config.at(threads))};
}

}  // namespace

std::optional<std::string> why_no_blocks(const Problem& problem, const Config& config) {
  const int64_t lanes = config.at("threads") / config.at("rows_per_block");
  if (step_of(problem) == Step::norm && lanes < least_threads) {
    return "threads / rows_per_block (" + std::to_string(lanes) + ") must be 32 or more";
  }
  for (const auto& [kernel, grid] : launches_of(problem, config)) {
    // HIP counts a launch's threads in 32 bits.
    if (grid.blocks * grid.threads < int64_t{1} << 32) continue;
    return std::to_string(grid.blocks) + " blocks of " + std::to_string(grid.threads) +
           " threads are 2^32 threads or more";
  }
  return std::nullopt;
}

std::vector<Launch> launches_of(const Problem& problem, const Config& config) {
  gpu::Grid last = elementwise_grid(problem, config, "threads", "rows_per_block");
  if (step_of(problem) == Step::norm) {
    last.blocks = ceil_div(problem.rows, config.at("rows_per_block"));
  }
  if (!config.contains("first_threads")) return {{"whole", last}};
  return {{"first", elementwise_grid(problem, config, "first_threads", "first_rows")},
          {"second", last}};
}

}  // namespace fmha::fused
