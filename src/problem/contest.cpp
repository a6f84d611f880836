#include "problem/contest.hpp"

#include <algorithm>
#include <tuple>

#include "problem/outcome.hpp"

namespace fmha {

bool can_win(const Result& result) {
  return result.status == Status::ok && result.origin == Origin::tune && !result.baseline;
}

std::string describe_device(const DeviceId& device) {
  return device.name + " (" + device.arch + ", " + std::to_string(device.units) + " units)";
}

const Result& headline(const Standings& standings) {
  const auto merit = [&](const Result& row) {
    const bool ran_winner = !standings.winners.empty() && row.origin != Origin::inputs &&
                            !row.baseline && row.kernel == standings.winners.front().kernel &&
                            row.config == standings.winners.front().config;
    if (ran_winner) return std::tuple(true, 3, 0.0);
    if (row.origin != Origin::tune) return std::tuple(!row.baseline, 2, 0.0);
    if (row.status != Status::ok)
      return std::tuple(!row.baseline, 0, 1.0 * weight_of_failure(row.status));
    return std::tuple(!row.baseline, 1, -row.timing.value_or(Timing{}).median_us);
  };
  return *std::max_element(standings.rows.rbegin(), standings.rows.rend(),
                           [&](const Result& a, const Result& b) { return merit(a) < merit(b); });
}

std::vector<Result> family_headlines(const Standings& standings) {
  std::vector<Standings> families;
  const auto own = [&](const Result& row) -> Standings& {
    const auto found = std::ranges::find_if(families, [&](const Standings& family) {
      return family.rows[0].kernel == row.kernel && family.rows[0].baseline == row.baseline;
    });
    return found != families.end() ? *found : families.emplace_back();
  };
  for (const Result& row : standings.rows) {
    if (!row.kernel.empty()) own(row).rows.push_back(row);
  }
  for (const Result& winner : standings.winners) own(winner).winners.push_back(winner);
  std::vector<Result> headlines(families.size());
  std::ranges::transform(families, headlines.begin(), headline);
  return headlines;
}

}  // namespace fmha
