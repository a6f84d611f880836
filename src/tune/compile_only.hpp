#pragma once

#include "trial/progress.hpp"
#include "tune/search_state.hpp"

namespace fmha {

/// Compiles every point of the search and runs none. Gives the rows of each shape.
[[nodiscard]] std::vector<std::vector<Result>> compile_only(std::span<const Shape> shapes,
                                                            const Conditions& conditions,
                                                            const Search& search,
                                                            Progress& progress);

}  // namespace fmha
