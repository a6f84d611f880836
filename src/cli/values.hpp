// The values that flags take. Each throws InputError, naming `flag`.
#pragma once

#include <string>
#include <string_view>

#include "measure/race.hpp"

namespace fmha::cli {

/// "250ms", "90s", "10m" or "1.5h"; a bare number is seconds.
[[nodiscard]] Seconds parse_duration(std::string_view flag, const std::string& text);

/// A count, `least` or more, or a time with its unit.
[[nodiscard]] Rounds parse_rounds(std::string_view flag, const std::string& text, int least);

/// A whole number from 1 to 2^30.
[[nodiscard]] int parse_size(std::string_view flag, const std::string& text);

/// A whole number from 0 to 2^64 - 1.
[[nodiscard]] std::uint64_t parse_seed(std::string_view flag, const std::string& text);

struct Shard {
  int index = 0;
  int count = 1;
};
[[nodiscard]] Shard parse_shard(std::string_view flag, const std::string& text);

/// A whole number and nothing else.
[[nodiscard]] std::optional<int> whole_number(std::string_view text);

}  // namespace fmha::cli
