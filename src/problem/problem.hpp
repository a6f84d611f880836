#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "problem/dtype.hpp"
#include "problem/names.hpp"

namespace fmha {

enum class OpKind { attention, swiglu, geglu, rmsnorm_residual };
constexpr std::array<std::string_view, 4> names(OpKind) {
  return {"attention", "swiglu", "geglu", "rmsnorm_residual"};
}

/// `causal` aligns the last query with the last key; `causal_top_left` the first with the first.
enum class Mask { none, causal, causal_top_left };
constexpr std::array<std::string_view, 3> names(Mask) {
  return {"none", "causal", "causal_top_left"};
}

enum class Layout { bhsd, bshd };
constexpr std::array<std::string_view, 2> names(Layout) { return {"bhsd", "bshd"}; }

enum class Gelu { tanh, erf };
constexpr std::array<std::string_view, 2> names(Gelu) { return {"tanh", "erf"}; }

/// What is computed. A size of 0 means "not given"; `canonical()` in op.hpp fills in the defaults
/// and checks the values, and everything past the readers works on its result.
struct Problem {
  OpKind op = OpKind::attention;
  DType dtype = DType::fp16;

  // Attention.
  std::int64_t batch = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t seqlen_q = 0;  ///< In a ragged batch, the longest sequence.
  std::int64_t seqlen_k = 0;
  std::int64_t head_dim = 0;
  std::int64_t head_dim_v = 0;
  Mask mask = Mask::none;
  std::optional<std::int64_t> window;  ///< Keys a query sees, itself included.
  std::optional<double> scale;         ///< Absent: 1 / sqrt(head_dim).
  std::optional<double> softcap;
  bool sinks = false;
  Layout layout = Layout::bhsd;
  std::vector<std::int64_t> seqlens_q;  ///< A length a sequence; empty unless ragged.
  std::vector<std::int64_t> seqlens_k;
  std::optional<std::int64_t> page_size;
  bool lse = false;

  // The fused ops.
  std::int64_t rows = 0;
  std::int64_t features = 0;
  double eps = 1e-6;
  Gelu gelu = Gelu::tanh;
  bool write_residual = false;

  bool operator==(const Problem&) const = default;
};

/// A problem as the user named it. The label is no part of its identity.
struct Shape {
  std::string label;
  Problem problem;

  bool operator==(const Shape&) const = default;
};

[[nodiscard]] inline double softmax_scale(const Problem& problem) {
  return problem.scale.value_or(1.0 / std::sqrt(static_cast<double>(problem.head_dim)));
}

[[nodiscard]] constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

}  // namespace fmha
