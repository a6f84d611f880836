#pragma once

// Small inputs on which other attention kernels have been seen to fail. The reference and every
// kernel run the same cases.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "ops/rounding.hpp"
#include "tests/support/host_problem.hpp"

namespace fmha::test {

/// Every feature at position j holds `start + step * j`, in every batch and head.
struct Fill {
  float start = 0;
  float step = 0;
};

/// The keys from `first` up to, but not including, `end`.
struct SeenKeys {
  std::int64_t first;
  std::int64_t end;
};

struct KnownFault {
  std::string name;
  Problem problem;  ///< Canonical.
  Fill q{0, 0};
  Fill k{1, 0};
  Fill v{0, 1};
  std::optional<float> first_key;  ///< Every feature of key 0, in place of `k`.
  float sink = 0;
  std::int64_t nan_tail_rows = 0;  ///< Rows of NaN that follow K and V in memory.
  std::vector<SeenKeys> seen;      ///< If given, one for each sequence: K and V are NaN outside it.
  /// For each row, the value of every feature; repeated if short. The dtype holds each exactly.
  std::vector<float> expected;
  /// A kernel that rounds its weights to the dtype need only be within the tolerance.
  bool needs_fp32_weights = false;

  [[nodiscard]] bool is_too_large_to_emulate() const {
    return problem.batch * problem.seqlen_k > 100'000;
  }
};

inline std::ostream& operator<<(std::ostream& out, const KnownFault& fault) {
  return out << fault.name;
}

[[nodiscard]] inline std::vector<KnownFault> known_faults() {
  const auto one_head = [](Problem problem) {
    problem.heads = 1;
    if (problem.head_dim == 0) problem.head_dim = 64;
    return canonical(problem);
  };
  const auto in_pages = [](Problem problem) {
    problem.page_size = 16;
    return problem;
  };
  const Problem three_by_256{.seqlen_q = 3, .seqlen_k = 256};
  const Problem capped_with_sink{
      .seqlen_q = 3, .seqlen_k = 256, .softcap = 1e8, .sinks = true, .lse = true};
  const Problem window_of_100{.seqlen_q = 4, .seqlen_k = 317, .mask = Mask::causal, .window = 100};
  const Problem top_left{.seqlen_q = 3, .seqlen_k = 128, .mask = Mask::causal_top_left};
  std::vector<float> window_means(256);
  for (int i = 0; i < 256; ++i) window_means[i] = static_cast<float>(std::max(i - 127, 0) + i) / 2;

  return {
      {.name = "CausalAlignsBottomRight",
       .problem = one_head({.seqlen_q = 3, .seqlen_k = 128, .mask = Mask::causal}),
       .expected = {62.5, 63, 63.5}},
      {.name = "CausalAlignsTopLeft", .problem = one_head(top_left), .expected = {0, 0.5, 1}},
      {.name = "RowsWithNoVisibleKeyAreZero",
       .problem = one_head({.seqlen_q = 5, .seqlen_k = 2, .mask = Mask::causal}),
       .expected = {0, 0, 0, 0, 0.5}},
      {.name = "NoFiniteNumberStandsInForMinusInfinity",
       .problem = one_head({.seqlen_q = 64, .head_dim = 128, .dtype = DType::bf16}),
       .q = {128, 0},
       .k = {-128, 0},
       .expected = std::vector(64, 31.5F)},
      {.name = "NanPaddingIsNotMultipliedByZero",
       .problem = one_head({.seqlen_q = 48}),
       .nan_tail_rows = 256,
       .expected = std::vector(48, 23.5F)},
      {.name = "WindowCountsTheQueryItself",
       .problem = one_head({.seqlen_q = 256, .mask = Mask::causal, .window = 128}),
       .expected = window_means},
      {.name = "SinkIsCountedOnce",
       .problem = one_head(
           {.seqlen_q = 1, .seqlen_k = 4096, .mask = Mask::causal, .window = 128, .sinks = true}),
       .v = {1, 0},
       .sink = std::log(128.0F),
       .expected = {0.5}},
      {.name = "BatchAbove65535IsAllWritten",
       .problem = one_head({.batch = 65536, .seqlen_q = 1, .seqlen_k = 16}),
       .expected = {7.5}},

      {.name = "HugeScoresInFp16",
       .problem = one_head({.seqlen_q = 16}),
       .q = {30000, 0},
       .k = {30000, 0},
       .v = {1, 0},
       .expected = {1}},
      {.name = "HugeScoresInBf16",
       .problem = one_head({.seqlen_q = 16, .dtype = DType::bf16}),
       .q = {50000, 0},
       .k = {50000, 0},
       .v = {1, 0},
       .expected = {1}},
      {.name = "EqualHugeScoresWeighAlikeInEveryTile",
       .problem = one_head(three_by_256),
       .q = {24576, 0},
       .k = {24576, 0},
       .expected = {127.5}},
      {.name = "EqualHugelyNegativeScoresWeighAlikeInEveryTile",
       .problem = one_head({.seqlen_q = 3, .seqlen_k = 256, .dtype = DType::bf16}),
       .q = {24576, 0},
       .k = {-24576, 0},
       .expected = {127.5}},
      {.name = "RisingHugeScoresLeaveTheLastKey",
       .problem = one_head(three_by_256),
       .q = {24576, 0},
       .k = {-12288, 96},
       .expected = {255}},
      {.name = "FallingHugeScoresLeaveTheFirstKey",
       .problem = one_head(three_by_256),
       .q = {24576, 0},
       .k = {12288, -96},
       .v = {1, 1},
       .expected = {1}},
      {.name = "HugeCappedScoresOutweighASink",
       .problem = one_head(capped_with_sink),
       .q = {24576, 0},
       .k = {24576, 0},
       .expected = {127.5}},
      {.name = "AHugeSinkOutweighsEveryKey",
       .problem = one_head(capped_with_sink),
       .sink = 1e10,
       .expected = {0}},
      {.name = "KeysFarBelowASinkKeepTheirShare",
       .problem = one_head({.seqlen_q = 3, .seqlen_k = 256, .dtype = DType::bf16, .sinks = true}),
       .v = {1, 0},
       .sink = std::log(0x1p90F),
       .expected = {0x1p-82F}},
      {.name = "ALongTailAddsUpBesideAPeak",
       .problem = one_head({.seqlen_q = 1, .seqlen_k = 131072}),
       .q = {1, 0},
       .k = {0, 0},
       .v = {1, 0},
       .first_key = 17.0F / 8,
       .expected = {1},
       .needs_fp32_weights = true},

      {.name = "NanBeforeAWindowIsNotRead",
       .problem = one_head(window_of_100),
       .seen = {{214, 317}},
       .expected = {263.5, 264.5, 265.5, 266.5}},
      {.name = "NanBeforeAWindowOnItsFirstPageIsNotRead",
       .problem = one_head(in_pages(window_of_100)),
       .seen = {{214, 317}},
       .expected = {263.5, 264.5, 265.5, 266.5}},
      {.name = "NanPastATopLeftMaskIsNotRead",
       .problem = one_head(top_left),
       .seen = {{0, 3}},
       .expected = {0, 0.5, 1}},
      {.name = "NanPastATopLeftMaskOnItsLastPageIsNotRead",
       .problem = one_head(in_pages(top_left)),
       .seen = {{0, 3}},
       .expected = {0, 0.5, 1}},
      {.name = "NanPastAShortSequencesTopLeftMaskIsNotRead",
       .problem = one_head({.seqlen_k = 40, .mask = Mask::causal_top_left, .seqlens_q = {3, 2}}),
       .seen = {{0, 3}, {0, 2}},
       .expected = {0, 0.5, 1, 0, 0.5, 0}},
      {.name = "NanInASequenceWithNoQueryIsNotRead",
       .problem =
           one_head({.seqlen_k = 40, .mask = Mask::causal, .window = 4, .seqlens_q = {2, 0}}),
       .seen = {{35, 40}, {0, 0}},
       .expected = {36.5, 37.5, 0, 0}},
  };
}

/// What every feature of a row of Q, K or V holds.
[[nodiscard]] inline float input_at(const KnownFault& fault, AttentionTensor tensor,
                                    std::int64_t batch, std::int64_t position) {
  if (tensor != tensor_q && !fault.seen.empty()) {
    const auto [first, end] = fault.seen[batch];
    if (position < first || position >= end) return NAN;
  }
  if (tensor == tensor_k && position == 0 && fault.first_key) return *fault.first_key;
  const Fill fill = tensor == tensor_q ? fault.q : tensor == tensor_k ? fault.k : fault.v;
  return fill.start + fill.step * static_cast<float>(position);
}

/// The case's tensors. The output and the tails are NaN.
[[nodiscard]] inline HostProblem inputs_of(const KnownFault& fault) {
  const DType dtype = fault.problem.dtype;
  HostProblem host(fault.problem,
                   fault.nan_tail_rows * fault.problem.head_dim * element_bytes(dtype));
  read_inputs(
      fault.problem, host.tensors(), [&](std::span<const TensorSpec> specs, HostTensors to) {
        for (const AttentionTensor tensor : {tensor_q, tensor_k, tensor_v}) {
          const TensorSpec& spec = specs[tensor];
          for (std::int64_t row = 0; row < spec.rows(); ++row) {
            const float value = input_at(fault, tensor, row / spec.sizes[2], row % spec.sizes[2]);
            std::fill_n(reinterpret_cast<std::uint16_t*>(to[tensor]) + row * spec.row_length(),
                        spec.row_length(),
                        std::isnan(value) ? 0xffff : reference::narrow(value, dtype));
          }
        }
      });
  if (fault.problem.sinks) *host.sinks() = fault.sink;
  return host;
}

/// The first element of `output` that is not the expected value, in words; empty if all are.
[[nodiscard]] inline std::string first_mistake(const KnownFault& fault,
                                               const std::vector<float>& output) {
  const TensorSpec spec = tensors_of(fault.problem)[tensor_o];
  const std::int64_t elements = spec.elements();
  for (std::int64_t i = 0; i < elements; ++i) {
    const float expected = fault.expected[i / fault.problem.head_dim_v % fault.expected.size()];
    if (reference::round_to(output[i], spec.dtype) != expected) {
      return spec.describe_element(i) + " is " + std::to_string(output[i]) + ", not " +
             std::to_string(expected);
    }
  }
  return "";
}

}  // namespace fmha::test
