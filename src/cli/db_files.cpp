#include "cli/db_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iostream>

#include "problem/error.hpp"

namespace fmha::cli {
namespace {

namespace fs = std::filesystem;

std::error_code write_file(const fs::path& file, const std::string& text) {
  std::ofstream stream(file, std::ios::binary);
  stream << text;
  stream.close();
  return stream ? std::error_code() : std::error_code(errno, std::generic_category());
}

std::error_code replace_file(const fs::path& file, const std::string& text) {
  std::error_code error;
  // A link, a pipe or a device must stay what it is.
  const fs::file_type type = fs::symlink_status(file, error).type();
  if (type != fs::file_type::not_found && type != fs::file_type::regular) {
    return write_file(file, text);
  }
  const fs::path draft = file.string() + ".part" + std::to_string(getpid());
  error = write_file(draft, text);
  if (!error) fs::rename(draft, file, error);
  std::error_code ignored;
  fs::remove(draft, ignored);
  return error;
}

}  // namespace

void write_output(const std::string& text, const std::string& file, const std::string& source) {
  if (file.empty()) {
    if (std::cout << text << std::flush) return;
    throw InputError("cannot write to standard output; is the disk full?");
  }
  std::error_code ignored;
  if (is_sqlite(file) || fs::equivalent(file, source, ignored)) {
    throw InputError(file + ": holds results, which --output would destroy; name another file");
  }
  if (const std::error_code error = replace_file(file, text)) {
    throw InputError(file + ": cannot be written: " + error.message());
  }
}

}  // namespace fmha::cli
