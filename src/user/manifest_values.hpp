// Readers of the values in a manifest. All throw Refusal.
#pragma once

#include "input/tree.hpp"
#include "user/manifest.hpp"

namespace fmha::user {

/// `key` is for messages.
[[nodiscard]] std::string read_text(const input::Tree& node, std::string_view key);

/// The items of a list, or a lone value as a list of one. YAML splits [cdiv(a, b)] at the comma;
/// here it is one item.
[[nodiscard]] std::vector<input::Tree> items_of(const input::Tree& node);

[[nodiscard]] Expression read_expression(const input::Tree& node, std::string_view key,
                                         Calculator& calculator);
[[nodiscard]] std::vector<Expression> read_expressions(const input::Tree& node,
                                                       std::string_view key,
                                                       Calculator& calculator);

[[nodiscard]] std::vector<Argument> read_arguments(const input::Tree& list, DeviceKind device,
                                                   Calculator& calculator);

/// Refuses a key of the map that is not among `known`.
void check_keys(const input::Tree& map, std::initializer_list<std::string_view> known);

}  // namespace fmha::user
