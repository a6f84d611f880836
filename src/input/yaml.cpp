// Works round the places where yaml-cpp is slow, too lenient, too strict or unclear.

#include "input/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/exceptions.h>

#include <algorithm>
#include <charconv>

#include "input/refusal.hpp"
#include "input/words.hpp"
#include "input/yaml_tree.hpp"
#include "problem/text.hpp"

namespace fmha::input {
namespace {

/// yaml-cpp scans a whole bracketed value before its first event, which for a file of nothing but
/// brackets or commas takes seconds. The counts are rough: they take in comments and quoted text.
void refuse_runaway_flow(std::string_view text) {
  constexpr int slack = 10'000;
  int line = 1;
  int depth = 0;
  int commas = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == ',') limit_values(++commas, line);
    if (c == ']' || c == '}') depth = std::max(depth - 1, 0);
    if ((c == '[' || c == '{') && ++depth > slack) refuse_nesting(line);
  }
}

bool is_json(std::string_view text) {
  return trim(text).starts_with('[') || trim(text).starts_with('{');
}

/// The 16 bits of the "\uXXXX" at the start of the text, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(&text[2], &text[5] + 1, unit, 16);
  return unit;
}

/// JSON escapes a character above U+FFFF as two surrogates, the one thing in it that is not YAML.
std::string join_surrogates(std::string_view json) {
  std::string yaml;
  while (!json.empty()) {
    const unsigned high = escaped_unit(json);
    const unsigned low = (high & 0xfc00) == 0xd800 ? escaped_unit(json.substr(6)) : 0;
    if ((low & 0xfc00) == 0xdc00) {
      yaml += fmt::format("\\U{:08x}", 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff));
      json.remove_prefix(12);
    } else {
      const std::size_t length = json.starts_with("\\\\") ? 2 : 1;
      yaml += json.substr(0, length);
      json.remove_prefix(length);
    }
  }
  return yaml;
}

/// yaml-cpp's own words ("illegal map value") do not point at the usual causes, which cannot be
/// seen in an editor and may be a line above where it stops.
[[noreturn]] void refuse_syntax(std::string_view text, const YAML::Exception& error) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const int last = std::min(error.mark.line + 1, static_cast<int>(lines.size()) - 1);
  for (int line = last; line >= std::max(last - 1, 1); --line) {
    const std::string_view written = lines[line - 1];
    if (trim(written).starts_with("```") || trim(written).starts_with("//")) {
      throw Refusal(line, quote(trim(written)) + " is not YAML or JSON; remove this line");
    }
    if (written.find(":\u00a0") != std::string_view::npos) {
      throw Refusal(line, "a no-break space follows the colon; type a plain space");
    }
    if (written.starts_with('\t') && !is_json(text)) {
      throw Refusal(line, "YAML does not allow tabs as indentation; use spaces");
    }
  }
  throw Refusal(last, "not valid YAML or JSON (" + error.msg +
                          "); check the brackets, quotes and indentation up to here");
}

}  // namespace

Tree parse_yaml(std::string_view text) {
  refuse_runaway_flow(text);
  try {
    // yaml-cpp lets an unclosed quote swallow the rest of a file that ends in a newline. A last
    // line that is a comment makes it notice.
    return build_yaml_tree((is_json(text) ? join_surrogates(text) : std::string(text)) + "#");
  } catch (const YAML::Exception& error) {
    refuse_syntax(text, error);
  }
}

}  // namespace fmha::input
