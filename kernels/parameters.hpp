// What the GPU families do with their parameters.
#pragma once

#include <initializer_list>

#include "device/family.hpp"

namespace fmha {

struct Range {
  const char* parameter;
  int least;
  int most;
  int step = 1;
};

/// Why a parameter's value is not one of `step`, 2 · `step`, … from `least` to `most`.
[[nodiscard]] std::optional<std::string> out_of_range(const Config& config,
                                                      std::initializer_list<Range> ranges);

/// A parameter's values, the best first.
struct Preference {
  const char* parameter;
  std::vector<std::int64_t> values;
};

/// Fills in what `given` lacks with the first combination that is feasible, the last parameter
/// giving way first. If none is, each takes its last value, so that the reason blames `given`.
[[nodiscard]] Config first_feasible(const Family& family, const Task& task, Config given,
                                    std::span<const Preference> preferences);

/// Compiler options that define each value under its name in upper case: -DTILE_M=64.
[[nodiscard]] std::vector<std::string> macros_of(const Config& definitions);

}  // namespace fmha
