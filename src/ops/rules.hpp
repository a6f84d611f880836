#pragma once

#include <initializer_list>

#include "problem/op.hpp"

namespace fmha {

/// What op.hpp needs to know of one op.
struct OpRules {
  void (*complete)(Problem&);
  std::vector<TensorSpec> (*tensors)(const Problem&);
  std::int64_t (*flops)(const Problem&);
  std::int64_t (*bytes)(const Problem&);
};

#define FMHA_DECLARE_RULES(op) extern const OpRules op##_rules;
FMHA_OPS(FMHA_DECLARE_RULES)

/// Throws InputError unless the size was given and fits a 32-bit index.
void require_size(std::string_view key, std::int64_t size);

/// Throws InputError unless the number is positive and finite in single precision.
void require_positive(std::string_view key, double number);

/// Throws InputError if the product of the factors is so large that counts could overflow.
void require_countable(std::initializer_list<std::int64_t> factors);

/// For an op on `rows` of `features`, which moves each of its tensors once.
void complete_rowwise(Problem& problem);
[[nodiscard]] std::int64_t bytes_of_all_tensors(const Problem& problem);

/// A tensor stored in the order of its sizes.
[[nodiscard]] TensorSpec contiguous_tensor(std::string_view name, Role role, DType dtype,
                                           std::vector<std::int64_t> shape,
                                           unsigned symmetries = 0);

}  // namespace fmha
