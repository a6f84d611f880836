// What a worker is told of a problem and of a candidate.
#pragma once

#include "trial/candidate.hpp"
#include "worker/client.hpp"

namespace fmha {

[[nodiscard]] request::Mount mount_request(const Problem& problem, const Conditions& conditions);

/// `image` is the candidate's compiled program, if it has one.
[[nodiscard]] request::Load load_request(const Candidate& candidate, std::string image,
                                         int kernel = 0);

}  // namespace fmha
