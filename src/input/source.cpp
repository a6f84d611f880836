#include "input/source.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "input/limits.hpp"
#include "input/refusal.hpp"
#include "input/words.hpp"
#include "problem/text.hpp"

namespace fmha::input {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

/// Absent if the bytes are not valid in `from`.
std::optional<std::string> to_utf8(std::string bytes, const char* from) {
  iconv_t opened = iconv_open("UTF-8", from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Refusal(0, std::string("this system cannot convert ") + from + " text; save it as UTF-8");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(bytes.size() * 4, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

/// The name of a two- or four-byte encoding, or null. Without a byte-order mark, the zero half of
/// a first character that is ASCII gives it away.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 4) return nullptr;
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return "UTF-16BE";
  return nullptr;
}

/// Drops byte-order marks at the start of any line, where joining two files leaves them too.
std::string plain_lines(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  std::string plain;
  while (!text.empty()) {
    while (text.starts_with(mark)) text.remove_prefix(mark.size());
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    plain.append(text.substr(0, end)).push_back('\n');
    text.remove_prefix(end);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return plain;
}

std::string decode(const std::string& bytes) {
  const char* encoding = wide_encoding(bytes);
  const auto text = encoding != nullptr ? to_utf8(bytes, encoding) : bytes;
  if (!text || text->find('\0') != std::string::npos) {
    throw Refusal(0, "this is not a text file; save it as UTF-8 (a spreadsheet as CSV)");
  }
  return plain_lines(*text);
}

/// Reads in pieces instead of asking for the size, because the file may be a pipe.
std::string read_bytes(const std::string& name) {
  std::ifstream file(name, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> piece{};
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    bytes.append(piece.data(), file.gcount());
    if (std::ssize(bytes) > limits::file_bytes) {
      throw Refusal(0, "the file is larger than the limit of " + format_bytes(limits::file_bytes) +
                           "; split it");
    }
  }
  if (!file.eof()) throw Refusal(0, std::string("cannot read it: ") + std::strerror(errno));
  return bytes;
}

std::string_view file_name_of(const EmbeddedFile& file) {
  return file.name.substr(file.name.rfind('/') + 1);
}

std::string_view stem_of(const EmbeddedFile& file) {
  const std::string_view name = file_name_of(file);
  return name.substr(0, name.rfind('.'));
}

}  // namespace

std::string shipped_names(std::span<const EmbeddedFile> shipped) {
  std::vector<std::string_view> stems(shipped.size());
  std::transform(shipped.begin(), shipped.end(), stems.begin(), stem_of);
  return join(stems);
}

std::string load_text(const std::string& name, std::span<const EmbeddedFile> shipped) {
  std::error_code unreadable;
  const fs::file_type type = fs::status(name, unreadable).type();
  const bool folder = type == fs::file_type::directory;
  if (type != fs::file_type::not_found && !folder) return decode(read_bytes(name));

  for (const EmbeddedFile& file : shipped) {
    if (name == file_name_of(file) || name == stem_of(file)) return std::string(file.text);
  }
  throw Refusal(0, std::string(folder ? "this is a folder" : "no such file") +
                       "; give a file, or a shipped name: " + shipped_names(shipped));
}

// Not with iconv, whose modules a slim container may lack.
bool is_utf8(std::string_view text) {
  try {
    static_cast<void>(nlohmann::json(text).dump());
    return true;
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace fmha::input
