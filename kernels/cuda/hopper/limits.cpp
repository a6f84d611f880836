#include "hopper/limits.hpp"

#include "common/host.hpp"

namespace fmha {
namespace {

/// A consumer's live arrays, and what addresses, counters and the softmax take beside them.
int registers_needed(const Problem& problem, const hopper::Plan& plan, bool q_registers) {
  const int scores = plan.tile_n / 2;
  const int weights = plan.tile_n / (plan.fp8_weights ? 8 : 4);
  const int queries = q_registers ? round_up(plan.qk_words(), 16) / 4 : 0;
  return scores + weights + plan.slice_features() / 2 + queries + 28 +
         registers_for_features(problem);
}

/// ptxas wants each wgmma to fit in what a thread starts with, before the producer hands any over.
int registers_at_launch(const hopper::Plan& plan) {
  return greater(plan.tile_n, plan.slice_features()) / 2 + 30;
}

}  // namespace

bool has_fp8_weights(const Problem& p) {
  return has_fp8_q(p) && p.head_dim_v > 64 && p.head_dim_v <= 128 && p.seqlen_q >= 128 &&
         keys_in_window(p) >= 2048;
}

std::int64_t default_tile_n(const Problem& p) {
  // The widest heads leave room for three stages only if those are short.
  if (p.head_dim > 192 || p.head_dim_v > 192) return 80;
  // Beside 128 keys, ptxas spills a wide output that ends in part of a panel.
  const int width = round_up(static_cast<int>(p.head_dim_v), 16);
  return width > 96 && width % hopper::panel_features != 0 ? 96 : 128;
}

std::optional<std::string> too_many_registers(const Problem& problem, const hopper::Plan& plan,
                                              bool q_registers) {
  if (auto reason = too_many_registers(plan.occupancy, plan.threads(),
                                       registers_needed(problem, plan, q_registers),
                                       plan.consumer_registers())) {
    return reason;
  }
  return too_many_registers(plan.occupancy, plan.threads(), registers_at_launch(plan),
                            plan.launch_registers());
}

}  // namespace fmha
