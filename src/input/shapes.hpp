#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "problem/problem.hpp"

namespace fmha {

// Both return canonical problems, in the order written, and throw InputError.

/// Reads a YAML, JSON or CSV table. A name that is not a file is a shipped table.
/// `note` is told of what was left out, or may not be meant.
[[nodiscard]] std::vector<Shape> read_shape_table(
    const std::string& name, const std::function<void(const std::string&)>& note = {});

/// Reads a `--shape` argument, "k=v,k=v". A list in brackets expands as it does in a table.
[[nodiscard]] std::vector<Shape> parse_shape_argument(std::string_view text);

}  // namespace fmha
