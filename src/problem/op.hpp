#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "problem/problem.hpp"

namespace fmha {

/// Sizes or element strides of (batch, head, position, feature). A tensor of fewer dimensions has
/// leading sizes of 1. The feature stride is always 1.
using Extents = std::array<std::int64_t, 4>;

enum class Role { input, output };

/// A dense tensor of a problem. A "row" is one run of `row_length()` features, and rows are
/// numbered in the order in which they are stored.
struct TensorSpec {
  std::string_view name;
  Role role;
  DType dtype;
  Extents sizes;
  Extents strides;
  std::vector<std::int64_t> stored_shape;  ///< As a file holds it, outermost dimension first.

  [[nodiscard]] std::int64_t row_length() const { return sizes[3]; }
  [[nodiscard]] std::int64_t rows() const { return sizes[0] * sizes[1] * sizes[2]; }
  [[nodiscard]] std::int64_t elements() const { return rows() * row_length(); }
  [[nodiscard]] std::int64_t bytes() const { return elements() * element_bytes(dtype); }
  /// "o[0, 3, 17, 5]", in the order of `stored_shape`.
  [[nodiscard]] std::string describe_element(std::int64_t offset) const;
};

/// Attention's tensors start with these. `sinks` (fp32, one a head) and `lse` follow where used.
enum AttentionTensor : std::size_t { tensor_q, tensor_k, tensor_v, tensor_o };

/// The problem with its defaults filled in, so that equal problems compare equal. Throws InputError
/// if it is impossible; the message starts with the name of the key at fault.
[[nodiscard]] Problem canonical(const Problem& problem);

/// The tensors of a canonical problem, in the order in which kernels receive them.
[[nodiscard]] std::vector<TensorSpec> tensors_of(const Problem& problem);

/// The useful floating-point operations, counted exactly.
[[nodiscard]] std::int64_t flops_of(const Problem& problem);

/// The fewest bytes a kernel must move: each needed input read once, each output written once.
[[nodiscard]] std::int64_t bytes_of(const Problem& problem);

}  // namespace fmha
