#include "cli/values.hpp"

#include <fmt/core.h>

#include <charconv>
#include <map>

#include "input/words.hpp"
#include "problem/error.hpp"

namespace fmha::cli {
namespace {

constexpr int most_rounds = 1'000'000;

[[noreturn]] void refuse(std::string_view flag, const std::string& text, std::string_view wanted) {
  throw InputError(fmt::format("{}: {} is not {}", flag, input::quote(text), wanted));
}

std::optional<Seconds> duration_in(const std::string& text, bool needs_unit) {
  constexpr Seconds longest = std::chrono::hours(24 * 365);
  const std::map<std::string, double> units{{"ms", 1e-3}, {"s", 1},    {"", 1},
                                            {"m", 60},    {"min", 60}, {"h", 3600}};
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  const auto unit = units.find(input::lower_case(input::trim({rest, end})));
  if (error != std::errc() || unit == units.end() || (needs_unit && unit->first.empty())) return {};
  const Seconds duration(number * unit->second);
  if (!(number > 0 && duration.count() <= longest.count())) return {};
  return duration;
}

}  // namespace

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || rest != end) return std::nullopt;
  return number;
}

Seconds parse_duration(std::string_view flag, const std::string& text) {
  if (const std::optional<Seconds> duration = duration_in(text, false)) return *duration;
  refuse(flag, text, "a time above zero and under a year, such as 250ms, 90s, 10m or 2h");
}

Rounds parse_rounds(std::string_view flag, const std::string& text, int least) {
  const std::optional<int> count = whole_number(text);
  if (count && *count >= least && *count <= most_rounds) return {*count, *count};
  if (const std::optional<Seconds> time = duration_in(text, true)) return {1, most_rounds, *time};
  refuse(flag, text,
         fmt::format("a count from {} to {}, or a time such as 100ms", least, most_rounds));
}

int parse_size(std::string_view flag, const std::string& text) {
  const std::optional<int> size = whole_number(text);
  // A leading zero is what is left of "4,096" once it has been split into a list.
  if (size && *size >= 1 && *size <= 1 << 30 && text[0] != '0') return *size;
  refuse(flag, text, "a whole number from 1 to 2^30, written with no thousands separator");
}

std::uint64_t parse_seed(std::string_view flag, const std::string& text) {
  std::uint64_t seed = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error == std::errc{} && stop == text.data() + text.size()) return seed;
  throw InputError(
      fmt::format("{}: {} is not a whole number from 0 to 2^64 - 1", flag, input::quote(text)));
}

Shard parse_shard(std::string_view flag, const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::optional<int> index = whole_number(text.substr(0, slash));
  const std::optional<int> count = whole_number(text.substr(slash + 1));
  if (slash == std::string::npos || !index || !count || *index < 0 || *index >= *count) {
    refuse(flag, text, "I/N with I from 0 to N - 1, such as 0/4");
  }
  return {*index, *count};
}

}  // namespace fmha::cli
