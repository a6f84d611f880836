// What other people's tables hold beside the shape keys.
#pragma once

#include <string>
#include <vector>

#include "input/tree.hpp"

namespace fmha::input {

/// Takes out of a row what is no part of a shape, and adds each new name to `left_out`. A model's
/// name becomes the label. Throws Refusal for a feature that we lack and that is switched on. What
/// may be a shape key in an unknown or a wrong spelling stays, to be refused, as does any unknown
/// key outside CSV.
void drop_extra_columns(Tree& row, bool is_csv, std::vector<std::string>& left_out);

}  // namespace fmha::input
