#pragma once

// Labels and reasons are any bytes. These make them plain text in each format.

#include <string>
#include <string_view>

namespace fmha::report {

/// One line of valid UTF-8. Control characters are spelled out, as in `\n` and `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

/// A CSV field that no spreadsheet takes for a formula.
[[nodiscard]] std::string csv_field(std::string_view text);

/// A cell of a Markdown table that holds no markup.
[[nodiscard]] std::string markdown_cell(std::string_view text);

}  // namespace fmha::report
