#pragma once

#include <span>
#include <string>
#include <string_view>

#include "problem/columns.hpp"

namespace fmha::report {

[[nodiscard]] std::string json_object(const Fields& fields);

/// An array with an object a line, which suits grep and diff.
[[nodiscard]] std::string json_array(std::span<const Fields> rows);
[[nodiscard]] std::string json_lines(std::span<const std::string> objects);

/// A number that is not finite is null.
[[nodiscard]] std::string json_text(const Cell& cell);

/// The text with U+FFFD in place of bytes that are not UTF-8.
[[nodiscard]] std::string valid_utf8(std::string_view text);

}  // namespace fmha::report
