#pragma once

// Small inputs on which other attention kernels have been seen to fail. The reference and every
// kernel run the same cases.

#include <algorithm>
#include <cmath>
#include <cstdint>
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

struct KnownFault {
  std::string name;
  Problem problem;  ///< Canonical.
  Fill q{0, 0};
  Fill k{1, 0};
  Fill v{0, 1};
  float sink = 0;
  std::int64_t nan_tail_rows = 0;  ///< Rows of NaN that follow K and V in memory.
  /// For each query position, the value of every feature. The dtype holds each exactly.
  std::vector<float> expected;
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
  std::vector<float> window_means(256);
  for (int i = 0; i < 256; ++i) window_means[i] = static_cast<float>(std::max(i - 127, 0) + i) / 2;

  return {
      {.name = "CausalAlignsBottomRight",
       .problem = one_head({.seqlen_q = 3, .seqlen_k = 128, .mask = Mask::causal}),
       .expected = {62.5, 63, 63.5}},
      {.name = "CausalAlignsTopLeft",
       .problem = one_head({.seqlen_q = 3, .seqlen_k = 128, .mask = Mask::causal_top_left}),
       .expected = {0, 0.5, 1}},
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
  };
}

/// The case's tensors. The output and the tails are NaN.
[[nodiscard]] inline HostProblem inputs_of(const KnownFault& fault) {
  const DType dtype = fault.problem.dtype;
  HostProblem host(fault.problem,
                   fault.nan_tail_rows * fault.problem.head_dim * element_bytes(dtype));
  for (const auto& [tensor, fill] :
       {std::pair{tensor_q, fault.q}, {tensor_k, fault.k}, {tensor_v, fault.v}}) {
    const TensorSpec& spec = host.specs()[tensor];
    std::uint16_t* const first_batch = host.elements(tensor);
    for (std::int64_t j = 0; j < spec.sizes[2]; ++j) {
      std::fill_n(first_batch + j * spec.strides[2], spec.row_length(),
                  reference::narrow(fill.start + fill.step * static_cast<float>(j), dtype));
    }
    for (std::int64_t batch = 1; batch < spec.sizes[0]; ++batch) {
      std::copy_n(first_batch, spec.strides[0], first_batch + batch * spec.strides[0]);
    }
  }
  if (fault.problem.sinks) *host.sinks() = fault.sink;
  return host;
}

/// The first element of `output` that is not the expected value, in words; empty if all are.
[[nodiscard]] inline std::string first_mistake(const KnownFault& fault,
                                               const std::vector<float>& output) {
  const TensorSpec spec = tensors_of(fault.problem)[tensor_o];
  const std::int64_t elements = spec.elements();
  for (std::int64_t i = 0; i < elements; ++i) {
    const float expected = fault.expected[i / fault.problem.head_dim_v % fault.problem.seqlen_q];
    if (reference::round_to(output[i], spec.dtype) != expected) {
      return spec.describe_element(i) + " is " + std::to_string(output[i]) + ", not " +
             std::to_string(expected);
    }
  }
  return "";
}

}  // namespace fmha::test
