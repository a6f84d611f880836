#pragma once

#include <string_view>

#include "input/tree.hpp"

namespace fmha::input {

/// Reads one YAML or JSON document from load_text(), with aliases and merge keys resolved. Throws
/// Refusal.
[[nodiscard]] Tree parse_yaml(std::string_view text);

}  // namespace fmha::input
