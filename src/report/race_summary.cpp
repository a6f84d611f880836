#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "problem/text.hpp"
#include "report/escape.hpp"
#include "report/report.hpp"
#include "report/rows.hpp"

namespace fmha {
namespace {

struct Ratios {
  std::vector<double> values;

  [[nodiscard]] double geometric_mean() const {
    double log_sum = 0;
    for (const double value : values) log_sum += std::log(value);
    return std::exp(log_sum / static_cast<double>(values.size()));
  }
};

/// One family, over all shapes.
struct Record {
  std::string kernel;
  bool is_baseline = false;
  Ratios ratios;
  std::map<Status, int> failures;
  int faults = 0;  ///< Of the shapes for which it has a time.

  void add(const report::Row& row) {
    if (row.ratio) ratios.values.push_back(*row.ratio);
    if (row.result->status != Status::ok) ++failures[row.result->status];
    if (row.result->status == Status::ok) faults += row.faults;
  }

  [[nodiscard]] std::string describe() const {
    std::string text;
    const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
    if (!ratios.values.empty()) {
      add(fmt::format("{:.2f} over {}, the fastest on {}", ratios.geometric_mean(),
                      count_of(std::ssize(ratios.values), "shape"),
                      std::ranges::count(ratios.values, 1.0)));
    }
    for (const auto& [status, shapes] : failures) {
      add(fmt::format("{} on {}", name_of(status), count_of(shapes, "shape")));
    }
    if (faults > 0) add(count_of(faults, "other config") + " wrong, crashed or hung");
    return report::printable(
        fmt::format("  {}{}: {}", kernel, is_baseline ? " (baseline)" : "", text));
  }
};

/// Empty unless some shape has several baselines.
std::string lead_over_baselines(std::span<const Outcome> outcomes) {
  Ratios leads;
  bool has_several = false;
  for (const report::Row& row : report::rows_of(outcomes, false)) {
    if (row.speedups.empty() || row.race.empty()) continue;
    leads.values.push_back(row.speedups.front().ratio);
    has_several |= row.speedups.size() > 1;
  }
  if (!has_several) return "";
  const auto [least, most] = std::ranges::minmax(leads.values);
  return fmt::format(
      "Speed-up over the fastest baseline: {:.2f}x (geometric mean of {}, from {:.2f}x to "
      "{:.2f}x)\n",
      leads.geometric_mean(), count_of(std::ssize(leads.values), "shape"), least, most);
}

}  // namespace

std::string format_race_summary(std::span<const Outcome> outcomes) {
  std::vector<Record> records;
  for (const Outcome& outcome : outcomes) {
    for (const report::Row& row : report::race_of(outcome)) {
      const Result& best = *row.result;
      const auto own = std::ranges::find_if(records, [&](const Record& record) {
        return record.kernel == best.kernel && record.is_baseline == best.baseline;
      });
      (own != records.end() ? *own : records.emplace_back(Record{best.kernel, best.baseline}))
          .add(row);
    }
  }
  if (records.empty()) return "";
  std::string text =
      lead_over_baselines(outcomes) + "Time over the fastest's, in geometric mean:\n";
  for (const Record& record : records) text += record.describe() + "\n";
  return text;
}

}  // namespace fmha
