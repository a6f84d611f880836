#include "problem/contest.hpp"

#include <algorithm>
#include <tuple>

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
                            row.kernel == standings.winners.front().kernel &&
                            row.config == standings.winners.front().config;
    if (ran_winner) return std::tuple(true, 3, 0.0);
    if (row.origin != Origin::tune) return std::tuple(!row.baseline, 2, 0.0);
    if (row.status != Status::ok) return std::tuple(!row.baseline, 0, 0.0);
    return std::tuple(!row.baseline, 1, -row.timing.value_or(Timing{}).median_us);
  };
  return *std::max_element(standings.rows.rbegin(), standings.rows.rend(),
                           [&](const Result& a, const Result& b) { return merit(a) < merit(b); });
}

}  // namespace fmha
