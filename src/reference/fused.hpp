#pragma once

#include <span>

#include "problem/problem.hpp"

namespace fmha::reference::fused {

/// Replaces each gate by its activation under the problem's op.
void activate(const Problem& problem, std::span<float> gates);

}  // namespace fmha::reference::fused
