#pragma once

#include "tune/sweep.hpp"

namespace fmha {

/// Tunes on several devices at once. Devices of one model share the shapes out; each model gets all
/// of them. Gives the outcomes model by model, in the order of the shapes.
[[nodiscard]] std::vector<Outcome> sweep_on_all(std::span<const Shape> shapes,
                                                std::span<const Conditions> devices,
                                                const Search& search, Services services,
                                                bool keep_rows);

}  // namespace fmha
