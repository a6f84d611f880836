#include "report/rows.hpp"

#include <algorithm>
#include <map>

#include "problem/keys.hpp"

namespace fmha::report {
namespace {

void compare_with(Row& row, const Result& baseline) {
  const Result& own = *row.result;
  if (!own.timing || !baseline.timing || !is_timed(own) || !is_timed(baseline)) return;
  if (own.device != baseline.device || own.cache != baseline.cache || own.load != baseline.load) {
    return;
  }
  const double ratio = baseline.timing->median_us / own.timing->median_us;
  const auto slower = std::find_if(row.speedups.begin(), row.speedups.end(),
                                   [&](const Speedup& other) { return other.ratio > ratio; });
  row.speedups.insert(slower, {baseline.kernel, ratio});
}

}  // namespace

bool is_timed(const Result& result) {
  return result.status == Status::ok && result.timing && result.timing->median_us > 0;
}

std::vector<Row> rows_of(std::span<const Result> results) {
  std::vector<Row> rows;
  std::map<std::string, std::size_t> latest_of_problem;
  for (const Result& result : results) {
    const std::string key = problem_key(result.shape.problem);
    if (!result.baseline) {
      latest_of_problem[key] = rows.size();
    } else if (const auto own = latest_of_problem.find(key); own != latest_of_problem.end()) {
      compare_with(rows[own->second], result);
    }
    rows.push_back({&result});
  }
  return rows;
}

}  // namespace fmha::report
