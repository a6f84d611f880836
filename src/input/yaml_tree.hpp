#pragma once

#include <string>

#include "input/tree.hpp"

namespace fmha::input {

/// Runs yaml-cpp's parser under the limits on values, nesting and aliases. Throws Refusal, or
/// YAML::Exception for a fault of syntax.
[[nodiscard]] Tree build_yaml_tree(const std::string& text);

[[noreturn]] void refuse_nesting(int line);

}  // namespace fmha::input
