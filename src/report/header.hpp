#pragma once

#include <span>
#include <string>

#include "problem/result.hpp"

namespace fmha {

/// A C++ header with a constexpr lookup that answers as find_match() does for these winners. They
/// are of one device and load mode, each contest's overall winner first; a cold-cache winner
/// is preferred to a warm one. No time is written, so the same winners give the same bytes.
/// Throws InputError if `name_space` is not a namespace's name.
[[nodiscard]] std::string format_header(std::span<const Result> winners,
                                        const std::string& name_space);

}  // namespace fmha
