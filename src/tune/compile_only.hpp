#pragma once

#include "trial/progress.hpp"
#include "tune/search_state.hpp"

namespace fmha {

/// Compiles every point of the space, and gives an outcome a shape, with all of its rows. It needs
/// no device. `on_candidate` gets each that was given to a compiler.
[[nodiscard]] std::vector<Outcome> compile_only(
    std::span<const Shape> shapes, const Conditions& conditions, const Search& search,
    Progress& progress, const std::function<void(const Candidate&)>& on_candidate);

}  // namespace fmha
