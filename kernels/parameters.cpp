#include "kernels/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fmha {

std::optional<std::string> out_of_range(const Config& config, std::initializer_list<Range> ranges) {
  for (const auto& [parameter, least, most, step] : ranges) {
    const std::int64_t value = config.at(parameter);
    if (value >= least && value <= most && value % step == 0) continue;
    return fmt::format("{} ({}) must be {}from {} to {}", parameter, value,
                       step > 1 ? fmt::format("a multiple of {} ", step) : "", least, most);
  }
  return std::nullopt;
}

Config first_feasible(const Family& family, const Task& task, Config given,
                      std::span<const Preference> preferences) {
  if (preferences.empty()) return given;
  const auto& [parameter, values] = preferences.front();
  if (given.contains(parameter)) return first_feasible(family, task, given, preferences.subspan(1));
  Config config;
  for (const std::int64_t value : values) {
    given[parameter] = value;
    config = first_feasible(family, task, given, preferences.subspan(1));
    if (!family.infeasible(task, config)) break;
  }
  return config;
}

std::vector<std::string> macros_of(const Config& definitions) {
  std::vector<std::string> options;
  for (const auto& [parameter, value] : definitions) {
    std::string macro = parameter;
    std::transform(macro.begin(), macro.end(), macro.begin(), ::toupper);
    options.push_back(fmt::format("-D{}={}", macro, value));
  }
  return options;
}

}  // namespace fmha
