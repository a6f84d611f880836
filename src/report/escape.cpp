#include "report/escape.hpp"

#include <fmt/format.h>

#include <cctype>
#include <iomanip>
#include <sstream>

#include "report/json.hpp"

namespace fmha::report {
namespace {

bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

std::string spell_controls(std::string_view bytes, std::string_view kept) {
  const std::string text = valid_utf8(bytes);
  std::string spelled;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == 0xc2 && static_cast<unsigned char>(text[i + 1]) < 0xa0) {
      // Terminals obey U+0080 to U+009F too.
      spelled += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if ((byte >= 0x20 && byte != 0x7f) || is_among(text[i], kept)) {
      spelled += text[i];
    } else {
      spelled += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
    }
  }
  return spelled;
}

}  // namespace

std::string printable(std::string_view text) { return spell_controls(text, ""); }

std::string csv_field(std::string_view text) {
  std::string field = spell_controls(text, "\t\r\n");
  const std::size_t first = field.find_first_not_of(" \t\r\n");
  if (first != std::string::npos && is_among(field[first], "=+-@")) field.insert(0, "'");
  // Semicolons and tabs are separators in some locales.
  if (field.find_first_of(",;\"\t\r\n") == std::string::npos) return field;
  std::ostringstream quoted;
  quoted << std::quoted(field, '"', '"');
  return quoted.str();
}

std::string markdown_cell(std::string_view text) {
  const std::string line = printable(text);
  const auto is_in_word = [&](std::size_t i) {
    const auto is_alnum = [](unsigned char c) { return std::isalnum(c) != 0; };
    return i > 0 && is_alnum(line[i - 1]) && is_alnum(line[i + 1]);
  };
  std::string cell;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (is_among(c, "<>&")) {
      cell += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    // An underscore inside a word, as in tile_m, is no emphasis.
    if (is_among(c, "\\|`*[]~$") || (c == '_' && !is_in_word(i))) cell += '\\';
    cell += c;
  }
  return cell;
}

}  // namespace fmha::report
