#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/fused/gpu/blocks.hpp"

namespace fmha::fused {
namespace {

using std::int64_t;

/// A given value may be absurd; the defaults that follow from it must still be computable.
int64_t tamed(const Config& config, const char* name, int64_t most) {
  return std::clamp<int64_t>(config.at(name), 1, most);
}

void complete_gated(const Task& task, Config& config) {
  // With few elements the wait is for one thread's arithmetic, so more threads take less each.
  const int64_t each_unit =
      task.problem.rows * task.problem.features / std::max(task.device.id.units, 1);
  const int vector = each_unit <= 4096 ? 2 : each_unit <= 16384 ? 4 : widest_vector;
  config.insert({{"vector", vector}, {"threads", 256}, {"rows_per_block", 1}});
}

void complete_norm(const Task& task, Config& config) {
  config.insert({"vector", widest_vector});
  const int64_t features = task.problem.features;
  const int64_t vectors = features / std::gcd(features, tamed(config, "vector", widest_vector));
  // A vector a thread up to 256 threads, and more threads only when each would hold over 8.
  const auto wanted = std::max(std::min<int64_t>(vectors, 256), ceil_div(vectors, 8));
  const auto lanes =
      std::clamp<int64_t>(std::bit_ceil<std::uint64_t>(wanted), least_threads, most_threads);
  if (config.contains("threads")) config.insert({"rows_per_block", 1});
  // Short rows share a block, since a multiprocessor holds only so many blocks.
  config.insert({"rows_per_block", std::max<int64_t>(128 / lanes, 1)});
  config.insert({"threads", std::min<int64_t>(lanes * tamed(config, "rows_per_block", most_rows),
                                              most_threads)});
}

}  // namespace

Config with_default_blocks(const Task& task, Form form, Config given) {
  const bool is_norm = step_of(task.problem) == Step::norm;
  is_norm ? complete_norm(task, given) : complete_gated(task, given);
  if (form == Form::separate) {
    given.insert({{"first_threads", is_norm ? 256 : given.at("threads")},
                  {"first_rows", is_norm ? 1 : given.at("rows_per_block")}});
  }
  return given;
}

}  // namespace fmha::fused
