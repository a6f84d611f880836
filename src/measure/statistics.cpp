#include "measure/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fmha {

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

Timing summarize(const std::vector<double>& samples_us) {
  const auto count = static_cast<int>(samples_us.size());
  const auto [least, most] = std::minmax_element(samples_us.begin(), samples_us.end());
  const double mean = std::accumulate(samples_us.begin(), samples_us.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples_us) squares += (sample - mean) * (sample - mean);
  return {.samples = count,
          .min_us = *least,
          .avg_us = std::clamp(mean, *least, *most),
          .median_us = median(samples_us),
          .max_us = *most,
          .stddev_us = count > 1 ? std::sqrt(squares / (count - 1)) : 0};
}

}  // namespace fmha
