#pragma once

// The commands of fmha-db. Each returns the exit status, and throws InputError.

#include <optional>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace fmha::cli {

struct QueryOptions {
  std::string shape;
  std::optional<std::string> device_name;
  std::optional<std::string> kernel;
  bool flush_cache = false;
  bool sustained = false;
};

[[nodiscard]] int query_winner(const std::string& db, const QueryOptions& options, Format format);
[[nodiscard]] int export_winners(const std::string& db, Format format);
[[nodiscard]] int merge_files(const std::string& db, const std::vector<std::string>& files);

}  // namespace fmha::cli
