#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "problem/contest.hpp"
#include "problem/text.hpp"
#include "report/escape.hpp"
#include "report/report.hpp"
#include "report/rows.hpp"
#include "report/wording.hpp"

namespace fmha {
namespace {

using report::figure;
using Lines = std::vector<std::string>;
using Results = std::vector<const Result*>;

constexpr int good_pct_peak = 25;

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void add_once(Lines& lines, const std::string& line) {
  if (std::find(lines.begin(), lines.end(), line) == lines.end()) lines.push_back(line);
}

std::string describe_peak(const Peak& peak) {
  constexpr std::array sources{"rated", "measured on this device, not rated", "given, not rated"};
  return fmt::format("Peak: {} TFLOPS ({}){}", figure(peak.tflops),
                     sources.at(static_cast<std::size_t>(peak.source)),
                     peak.gbps ? ", " + figure(peak.gbps) + " GB/s" : "");
}

void add_conditions(Lines& lines, const Results& timed) {
  std::set<int> clocks_mhz;
  std::set<std::string> throttles;
  for (const Result* result : timed) {
    std::string line = "Device: " + describe_device(result->device);
    if (!result->driver.empty()) line += ", driver " + result->driver;
    if (!result->compiler.empty()) line += ", " + result->compiler;
    add_once(lines, fmt::format("{}; {} cache, {} load", line, name_of(result->cache),
                                name_of(result->load)));
    if (result->peak) add_once(lines, describe_peak(*result->peak));
    if (result->clock_mhz) clocks_mhz.insert(*result->clock_mhz);
    if (!result->throttle.empty()) throttles.insert(result->throttle);
  }
  if (clocks_mhz.size() == 1) lines.push_back(fmt::format("Clock: {} MHz", *clocks_mhz.begin()));
  if (clocks_mhz.size() > 1) {
    lines.push_back(fmt::format("Clock: {} to {} MHz", *clocks_mhz.begin(), *clocks_mhz.rbegin()));
  }
  if (!throttles.empty()) lines.push_back(fmt::format("Throttled: {}", fmt::join(throttles, "; ")));
}

/// One of the two limits on a kernel's speed.
struct Limit {
  std::optional<double> (*rate)(const Result&);
  std::optional<double> (*pct)(const Result&);
  const char* unit;
  const char* peak;

  [[nodiscard]] std::string describe(double value, std::optional<double> share) const {
    return figure(value) + " " + unit + (share ? ", " + figure(share) + "% of " + peak : "");
  }
};
constexpr Limit arithmetic{tflops_of, pct_peak_of, "TFLOPS", "peak"};
constexpr Limit memory{gbps_of, pct_bandwidth_of, "GB/s", "peak bandwidth"};

/// Which limit a result is nearer to follows from its FLOPs for each byte.
Results bound_by_memory(Results timed) {
  std::erase_if(timed, [](const Result* result) {
    return pct_bandwidth_of(*result) <= pct_peak_of(*result);
  });
  return timed;
}

void add_rates(Lines& lines, const Results& timed, const Limit& limit, std::string_view indent) {
  if (timed.empty()) return;
  std::vector<double> rates;
  std::vector<double> pcts;
  for (const Result* result : timed) {
    rates.push_back(limit.rate(*result).value_or(0));
    if (const auto pct = limit.pct(*result)) pcts.push_back(*pct);
  }
  const auto highest = std::max_element(rates.begin(), rates.end());
  const Result& best = *timed[highest - rates.begin()];
  lines.push_back(fmt::format("{}Best: {}, on {}{}", indent,
                              limit.describe(*highest, limit.pct(best)),
                              report::describe_problem(best.shape.problem),
                              best.shape.label.empty() ? "" : " (" + best.shape.label + ")"));
  const auto mean_pct = pcts.empty() ? std::nullopt : std::optional(mean(pcts));
  lines.push_back(fmt::format("{}Mean: {}", indent, limit.describe(mean(rates), mean_pct)));
}

/// Empty if the peak is not known.
std::string count_good(const Results& timed, const Limit& limit) {
  const auto has_peak = [&](const Result* result) { return limit.pct(*result).has_value(); };
  const auto is_good = [&](const Result* result) { return limit.pct(*result) >= good_pct_peak; };
  if (std::ranges::none_of(timed, has_peak)) return "";
  const auto good = std::ranges::count_if(timed, is_good);
  return fmt::format("; {} at {}% of {} or more", good, good_pct_peak, limit.peak);
}

void add_speedups(Lines& lines, std::span<const Result> results) {
  std::map<std::string, std::vector<double>> logs_by_baseline;
  for (const report::Row& row : report::rows_of(results)) {
    for (const auto& [baseline, ratio] : row.speedups) {
      logs_by_baseline[baseline].push_back(std::log(ratio));
    }
  }
  for (const auto& [baseline, logs] : logs_by_baseline) {
    const auto [least, most] = std::minmax_element(logs.begin(), logs.end());
    lines.push_back(
        fmt::format("Speed-up over {}: {:.2f}x (geometric mean of {}, from {:.2f}x to {:.2f}x)",
                    baseline, std::exp(mean(logs)), count_of(std::ssize(logs), "shape"),
                    std::exp(*least), std::exp(*most)));
  }
}

}  // namespace

std::string format_summary(std::span<const Result> results) {
  Results own;
  Results timed;
  for (const Result& result : results) {
    if (result.baseline) continue;
    own.push_back(&result);
    if (report::is_timed(result)) timed.push_back(&result);
  }
  Lines lines;
  add_conditions(lines, timed);
  add_rates(lines, timed, arithmetic, "");
  if (const Results bound = bound_by_memory(timed); !bound.empty()) {
    lines.push_back("Bound by memory: " + count_of(std::ssize(bound), "shape") +
                    count_good(bound, memory));
    add_rates(lines, bound, memory, "  ");
  }
  const auto verified = std::ranges::count(own, Status::ok, &Result::status);
  lines.push_back(fmt::format("Verified: {} of {}{}", verified, count_of(std::ssize(own), "shape"),
                              count_good(timed, arithmetic)));
  add_speedups(lines, results);

  std::string text;
  for (const std::string& line : lines) text += report::printable(line) + "\n";
  return text;
}

std::string format_compile_summary(std::span<const Result> points) {
  const auto compiled = std::ranges::count(points, Status::compiled, &Result::status);
  return fmt::format("Compiled: {} of {}\n", compiled, count_of(std::ssize(points), "config"));
}

}  // namespace fmha
