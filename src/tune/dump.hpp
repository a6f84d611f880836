#pragma once

#include "tune/entry.hpp"

namespace fmha {

/// Keeps a feasible entry's source, options, assembly and binary in a folder of its own under
/// `folder`, and returns a line that says so. Throws InputError if it cannot be written.
std::string dump_kernel(const std::filesystem::path& folder, const Entry& entry,
                        const Conditions& conditions);

}  // namespace fmha
