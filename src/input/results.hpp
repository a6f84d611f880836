#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "problem/result.hpp"

namespace fmha {

/// Reads what `fmha-db export` and `--format json` write. Rates and counts are not read, but
/// computed again. Throws InputError, with a message that starts with `origin_name`.
[[nodiscard]] std::vector<Result> parse_results(std::string_view json,
                                                const std::string& origin_name);

}  // namespace fmha
