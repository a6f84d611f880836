#pragma once

#include "trial/candidate.hpp"

namespace fmha {

/// Keeps a feasible candidate's source, options, assembly and binary in a folder of its own under
/// `folder`, and returns a line that says so. Throws InputError if it cannot be written.
std::string dump_kernel(const std::filesystem::path& folder, const Candidate& candidate,
                        const Conditions& conditions);

}  // namespace fmha
