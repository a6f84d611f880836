#include "select/results_file.hpp"

#include <fstream>
#include <sstream>

#include "input/results.hpp"

namespace fmha {
namespace {

namespace fs = std::filesystem;

std::string start_of(const fs::path& file) {
  std::string start(8, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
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

}  // namespace

bool is_sqlite(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && start_of(file).starts_with("SQLite");
}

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

}  // namespace fmha
