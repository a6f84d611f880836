#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "problem/problem.hpp"

namespace fmha {

/// The value of a shape key. `std::monostate` is "none"; a choice is its canonical spelling.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, Lengths>;

enum class KeyType { flag, whole, real, choice, lengths };

/// How the problem of a winner may differ in a key from the problem that it answers. A nearest
/// match differs in sizes only. A fall-back may also have a key at its default, or another choice.
enum class Leeway { none, size, or_default, any_choice };

/// A line of FMHA_SHAPE_KEYS. Readers, the database and the reports all go through these.
struct Key {
  std::string_view name;
  KeyType type;
  Leeway leeway;
  std::vector<OpKind> ops;                ///< The ops it applies to.
  std::vector<std::string_view> choices;  ///< For KeyType::choice.
  Value (*get)(const Problem&);
  /// Takes a value of the key's type, or none for the default. Throws InputError otherwise.
  void (*set)(Problem&, const Value&);

  [[nodiscard]] bool applies_to(OpKind op) const;
  /// A later key must not disturb what was written for the first release: it takes no name from a
  /// manifest, and moves no column.
  [[nodiscard]] bool is_of_first_release() const;
};

/// Every key, in the order in which results show them.
[[nodiscard]] std::span<const Key> shape_keys();

/// The key with this canonical name, or null.
[[nodiscard]] const Key* find_key(std::string_view name);

/// "none", "true", "128", "1e-06", "fp16" or "[3 5 7]". Reals round-trip exactly.
[[nodiscard]] std::string to_text(const Value& value);

/// A canonical problem's identity, which is also a valid `--shape` argument:
/// "batch=4,heads=8,…". Keys at their default are left out, so that a new key changes no stored
/// identity.
[[nodiscard]] std::string problem_key(const Problem& problem);

/// The inverse of problem_key(). It takes canonical spellings only; what people write goes through
/// input/. Throws InputError.
[[nodiscard]] Problem parse_problem_key(std::string_view text);

}  // namespace fmha
