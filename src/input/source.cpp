#include "input/source.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "input/limits.hpp"
#include "input/refusal.hpp"
#include "input/words.hpp"
#include "problem/text.hpp"

namespace fmha::input {
namespace {

namespace fs = std::filesystem;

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

/// UTF-8 is not checked here, so that a comment may be in any 8-bit encoding.
std::string decode(const std::string& bytes) {
  using namespace rapidjson;
  MemoryStream memory(bytes.data(), bytes.size());
  AutoUTFInputStream<unsigned, MemoryStream> in(memory);
  StringBuffer text;
  bool is_valid = true;
  while (is_valid && in.Peek() != 0) {
    if (in.GetType() == kUTF8) {
      text.Put(static_cast<char>(in.Take()));
    } else {
      is_valid = Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(in, text);
    }
  }
  if (is_valid && in.Tell() == bytes.size()) return plain_lines(text.GetString());
  throw Refusal(0, "this is not a text file; save it as UTF-8 (a spreadsheet as CSV)");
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

bool is_utf8(std::string_view text) {
  rapidjson::MemoryStream in(text.data(), text.size());
  for (unsigned code_point = 0; in.Tell() < text.size();) {
    if (!rapidjson::UTF8<>::Decode(in, &code_point)) return false;
  }
  return true;
}

}  // namespace fmha::input
