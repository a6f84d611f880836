#include "trial/requests.hpp"

#include "problem/keys.hpp"

namespace fmha {

request::Mount mount_request(const Problem& problem, const Conditions& conditions) {
  return {conditions.device.kind, conditions.device.index,
          problem_key(problem),   ReferenceData::case_names(problem, conditions.inputs),
          conditions.cache,       conditions.load,
          conditions.inputs.seed};
}

request::Load load_request(const Candidate& candidate, std::string image, int kernel) {
  const Family& family = *candidate.family;
  const Result& row = candidate.result;
  return {kernel,
          row.kernel,
          row.config,
          std::move(image),
          family.user_file().value_or(UserFile{}),
          family.input_range(),
          problem_key(family.laid_out_for(row.shape.problem, row.config)),
          family.is_baseline() && !family.runs_unasked()};
}

}  // namespace fmha
