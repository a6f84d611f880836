#pragma once

#include <string>

#include "trial/candidate.hpp"

namespace fmha {

/// One line for the log: the shape and the config, then the time or what went wrong.
[[nodiscard]] std::string describe_outcome(const Result& result);

/// The fmha-bench command that runs the candidate again.
[[nodiscard]] std::string command_for(const Candidate& candidate, const Conditions& conditions);

}  // namespace fmha
