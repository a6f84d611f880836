#include "cli/db_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iostream>
#include <sstream>

#include "input/results.hpp"

namespace fmha::cli {
namespace {

namespace fs = std::filesystem;

std::string start_of(const fs::path& file) {
  std::string start(8, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

bool is_sqlite(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && start_of(file).starts_with("SQLite");
}

/// JSON is known by its name or its opening bracket, or by coming through a pipe.
bool is_json(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_fifo(file, ignored)) return true;
  if (!fs::is_regular_file(file, ignored) || is_sqlite(file)) return false;
  return file.extension() == ".json" || start_of(file).find('[') != std::string::npos;
}

std::vector<Result> read_json(const std::string& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(file + ": cannot be read; check its permissions");
  std::ostringstream text;
  text << stream.rdbuf();
  return parse_results(text.str(), file);
}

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

MergeSource read_source(const std::string& file) {
  if (is_json(file)) return read_json(file);
  std::ignore = Store::open_for_reading(file);
  return fs::path(file);
}

Store open_results(const std::string& file) {
  if (!is_json(file)) return Store::open_for_reading(file);
  const MergeSource results = read_json(file);
  Store store = Store::in_memory();
  store.merge({&results, 1});
  return store;
}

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
