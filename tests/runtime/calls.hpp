#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "device/family.hpp"
#include "fmha/attention.h"
#include "store/store.hpp"
#include "tests/support/host_problem.hpp"

namespace fmha::test {

using OwnedPlan = std::unique_ptr<fmha_plan, void (*)(fmha_plan*)>;

inline fmha_problem c_problem(const Problem& p) {
  return {.size = sizeof(fmha_problem),
          .dtype = p.dtype == DType::bf16 ? FMHA_DTYPE_BF16 : FMHA_DTYPE_FP16,
          .mask = std::array{FMHA_MASK_NONE, FMHA_MASK_CAUSAL,
                             FMHA_MASK_CAUSAL_TOP_LEFT}[static_cast<int>(p.mask)],
          .sinks = p.sinks,
          .batch = p.batch,
          .heads = p.heads,
          .kv_heads = p.kv_heads,
          .seqlen_q = p.seqlen_q,
          .seqlen_k = p.seqlen_k,
          .head_dim = p.head_dim,
          .head_dim_v = p.head_dim_v,
          .window = p.window.value_or(0),
          .scale = p.scale.value_or(0),
          .softcap = p.softcap.value_or(0)};
}

inline OwnedPlan make_plan(const Problem& problem, fmha_options options) {
  const fmha_problem described = c_problem(problem);
  options.size = sizeof options;
  fmha_plan* plan = nullptr;
  if (fmha_plan_create(&described, &options, &plan) != FMHA_OK) {
    throw std::runtime_error(fmha_last_error());
  }
  return {plan, fmha_plan_destroy};
}

/// Stores `config` as if fmha-tune had found it.
inline void store_winner(const std::string& file, const Task& task, const Family& family,
                         const Config& config, CacheMode cache = CacheMode::warm) {
  const Result winner{.shape = {"", task.problem},
                      .device = task.device.id,
                      .cache = cache,
                      .kernel = family.name(),
                      .source_hash = family.source_hash(),
                      .config = family.complete(task, config),
                      .compiler = family.compiler(),
                      .driver = task.device.driver,
                      .status = Status::ok,
                      .timing = Timing{1, 1, 1, 1, 1, 0},
                      .measured_at = utc_now()};
  Store::open_for_writing(file).name_winners(contest_of(winner), {&winner, 1});
}

/// A problem's q, k, v and o in one array, interleaved position by position as a fused projection
/// leaves them, with NaN after every row.
class Interleaved {
 public:
  Interleaved(const Problem& problem, Pattern pattern)
      : host_(problem, pattern), answer_(host_.answer()) {
    const Problem& p = host_.problem();
    constexpr std::int64_t gap = 8;
    strides_.head = std::max(p.head_dim, p.head_dim_v) + gap;
    strides_.position = 4 * p.heads * strides_.head;
    strides_.batch = std::max(p.seqlen_q, p.seqlen_k) * strides_.position + gap;
    memory.assign(p.batch * strides_.batch, nan_bits);
    for (const AttentionTensor tensor : {tensor_q, tensor_k, tensor_v}) {
      each_element(tensor, [&](std::int64_t dense, std::int64_t spread) {
        memory[spread] = host_.elements(tensor)[dense];
      });
    }
    before_ = memory;
  }

  [[nodiscard]] std::int64_t bytes() const { return 2 * std::ssize(memory); }

  /// For `memory`, or a copy of it, at `base`.
  [[nodiscard]] fmha_tensors tensors_at(void* base) const {
    const auto at = [&](AttentionTensor tensor) {
      return static_cast<std::uint16_t*>(base) + start_of(tensor);
    };
    return {sizeof(fmha_tensors),
            at(tensor_q),
            at(tensor_k),
            at(tensor_v),
            at(tensor_o),
            strides_,
            strides_,
            strides_,
            strides_,
            host_.problem().sinks ? host_.sinks() : nullptr};
  }

  /// Whether `memory` holds the right output, and is otherwise as it was.
  [[nodiscard]] testing::AssertionResult is_answered() const {
    std::vector<float> output(answer_.values.size());
    std::vector<std::uint16_t> rest = memory;
    each_element(tensor_o, [&](std::int64_t dense, std::int64_t spread) {
      output[dense] = widen(std::exchange(rest[spread], nan_bits), host_.problem().dtype);
    });
    if (rest != before_) return testing::AssertionFailure() << "memory outside o has changed";
    const double share = answer_.worst_share(output);
    return testing::AssertionResult(share <= 1) << "the error is " << share << " tolerances";
  }

  std::vector<std::uint16_t> memory;

 private:
  static constexpr std::uint16_t nan_bits = 0xffff;

  [[nodiscard]] std::int64_t start_of(AttentionTensor tensor) const {
    return static_cast<std::int64_t>(tensor) * strides_.position / 4;
  }

  template <typename Visit>
  void each_element(AttentionTensor tensor, const Visit& visit) const {
    const TensorSpec& spec = host_.specs()[tensor];
    const auto [batch, heads, length, width] = spec.sizes;
    for (std::int64_t row = 0; row < spec.rows(); ++row) {
      const std::int64_t first = start_of(tensor) + row / length / heads * strides_.batch +
                                 row / length % heads * strides_.head +
                                 row % length * strides_.position;
      for (std::int64_t i = 0; i < width; ++i) visit(row * width + i, first + i);
    }
  }

  HostProblem host_;
  Answer answer_;
  fmha_strides strides_{};
  std::vector<std::uint16_t> before_;
};

}  // namespace fmha::test
