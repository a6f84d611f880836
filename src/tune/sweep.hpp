#pragma once

#include <span>

#include "tune/shape_search.hpp"

namespace fmha {

/// Tunes the shapes on one device, measuring only what the database lacks. Gives an outcome a
/// shape, in their order; `Outcome::rows` is filled only with `keep_rows`.
[[nodiscard]] std::vector<Outcome> sweep(std::span<const Shape> shapes,
                                         const Conditions& conditions, const Search& search,
                                         Services services, bool keep_rows);

}  // namespace fmha
