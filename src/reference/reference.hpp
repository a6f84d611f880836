#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "problem/op.hpp"

namespace fmha {

/// Host memory for a problem's tensors, in the order of tensors_of(). Outputs' entries are unused.
using HostTensors = std::span<std::byte* const>;

/// `normal` inputs are what kernels are timed on. They average a mistake about one key away at long
/// lengths; `sharp` ones put each row's attention on keys at tile and mask edges.
enum class Pattern { normal, sharp };
constexpr std::array<std::string_view, 2> names(Pattern) { return {"normal", "sharp"}; }

/// Fills the inputs. Each value depends on the problem, the pattern and its position alone. The
/// page table is shuffled. Padding, and pages that no query needs, are NaN.
void generate_inputs(const Problem& problem, Pattern pattern, HostTensors tensors);

/// Fills the inputs through `read`, which is asked for those of the problem without its lengths and
/// pages. The lengths then come from the problem, and K and V are dealt out to shuffled pages.
void read_inputs(const Problem& problem, HostTensors tensors,
                 const std::function<void(std::span<const TensorSpec>, HostTensors)>& read);

/// What one output should be, laid out as the output is.
struct Expected {
  float* values;
  float* tolerance;  ///< One a row.
};

/// Whether the problem is small enough, 1 TFLOP at most, for every row to be computed.
[[nodiscard]] bool is_fully_checked(const Problem& problem);

/// Rows of the first output that cover each head and each tile edge, in ascending order.
[[nodiscard]] std::vector<std::int64_t> sample_rows(const Problem& problem);

/// Computes the outputs (one entry of `expected` each) on all threads. After a request to stop it
/// returns soon, with the work unfinished.
void compute_reference(const Problem& problem, HostTensors tensors,
                       std::span<const Expected> expected, const std::stop_token& stop = {});

/// The same for some rows of the first output, given in ascending order. The rest is not touched.
void compute_reference_rows(const Problem& problem, HostTensors tensors,
                            std::span<const Expected> expected, std::span<const std::int64_t> rows,
                            const std::stop_token& stop = {});

}  // namespace fmha
