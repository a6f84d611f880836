#pragma once

#include <string>
#include <vector>

#include "problem/contest.hpp"

namespace fmha {

/// The HTML report: one page that needs no other file and no network.
class ReportPage {
 public:
  /// Keeps only what the page shows, so a database of any size can stream through.
  void add(const Standings& standings);
  void add_run(std::int64_t number, const std::string& started_at, const std::string& host,
               const std::string& command);

  [[nodiscard]] bool empty() const { return contests_.empty(); }
  [[nodiscard]] std::string html() const;

  /// False if Chart.js was not there when this was built. The page then has its tables only.
  [[nodiscard]] static bool has_charts();

 private:
  std::vector<std::string> contests_;  ///< Each as JSON, as are the runs.
  std::vector<std::string> runs_;
};

}  // namespace fmha
