#include "problem/outcome.hpp"

#include <algorithm>

namespace fmha {

int weight_of_failure(Status status) {
  constexpr std::array order{Status::wrong_result, Status::crashed, Status::timeout,
                             Status::compile_error, Status::skipped};
  return static_cast<int>(order.end() - std::ranges::find(order, status));
}

std::optional<double> race_time_us(const Result& result) {
  const bool counts = result.status == Status::ok || result.baseline;
  if (!counts || !result.timing || result.timing->median_us <= 0) return std::nullopt;
  return result.timing->median_us;
}

}  // namespace fmha
