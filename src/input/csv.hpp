#pragma once

#include <optional>
#include <string_view>

#include "input/tree.hpp"

namespace fmha::input {

/// Reads a shape table in CSV as a list of maps, one a row. The separator and the header row are
/// those that yield the most shape keys; absent if no row has two. Throws Refusal.
[[nodiscard]] std::optional<Tree> parse_csv_table(std::string_view text);

}  // namespace fmha::input
