#include "cli/db_commands.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>

#include "input/results.hpp"
#include "input/shapes.hpp"
#include "problem/keys.hpp"
#include "store/store.hpp"

namespace fmha::cli {
namespace {

namespace fs = std::filesystem;

void print(const std::string& text) {
  if (!(std::cout << text << std::flush)) {
    throw InputError("cannot write to standard output; is the disk full?");
  }
}

Query make_query(const QueryOptions& options) {
  const std::vector<Shape> shapes = parse_shape_argument(options.shape);
  if (shapes.size() != 1) {
    throw InputError("--shape expands to " + std::to_string(shapes.size()) +
                     " shapes; a query takes one");
  }
  return {.device_name = options.device_name,
          .problem = shapes.front().problem,
          .cache = options.flush_cache ? CacheMode::cold : CacheMode::warm,
          .load = options.sustained ? LoadMode::sustained : LoadMode::burst,
          .family = options.kernel};
}

std::string explain_miss(const Store& store, const Query& query) {
  const std::vector<DeviceId> devices = store.devices();
  if (devices.empty()) return "it holds no winners; run fmha-tune";
  if (const std::optional<DeviceId> device = choose_device(devices, query)) {
    return "no " + query.family.value_or("kernel") + " has won on " + describe_device(*device) +
           " with a " + std::string(name_of(query.cache)) + " cache and " +
           std::string(name_of(query.load)) + " load for " + problem_key(query.problem) +
           ", or for other sizes of it; run fmha-tune on this shape";
  }
  std::string message = "no device is named '" + query.device_name.value_or("") + "'; it has:";
  for (const DeviceId& device : devices) message += "\n  " + describe_device(device);
  return message;
}

/// JSON is known by its name or its opening bracket, or by coming through a pipe.
bool is_json(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_fifo(file, ignored)) return true;
  if (!fs::is_regular_file(file, ignored)) return false;
  std::string start(8, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.starts_with("SQLite")) return false;
  return file.extension() == ".json" || start.find('[') != std::string::npos;
}

MergeSource checked_source(const std::string& file) {
  if (!is_json(file)) {
    std::ignore = Store::open_for_reading(file);
    return fs::path(file);
  }
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(file + ": cannot be read; check its permissions");
  std::ostringstream text;
  text << stream.rdbuf();
  return parse_results(text.str(), file);
}

}  // namespace

int query_winner(const std::string& db, const QueryOptions& options, Format format) {
  const Query query = make_query(options);
  const Store store = Store::open_for_reading(db);
  const std::optional<Match> match = store.find(query);
  if (!match) {
    std::cerr << db << ": " << explain_miss(store, query) << "\n";
    return 1;
  }
  if (match->result.cache != query.cache) {
    std::cerr << "no cold-cache winner; this is the warm one\n";
  }
  print(format_match(match->result, name_of(match->kind), format));
  return 0;
}

int export_winners(const std::string& db, Format format) {
  print(format_results(Store::open_for_reading(db).all_winners(), format));
  return 0;
}

int merge_files(const std::string& db, const std::vector<std::string>& files) {
  // First, so that a mistyped name leaves no empty database behind.
  std::vector<MergeSource> sources;
  std::transform(files.begin(), files.end(), std::back_inserter(sources), checked_source);
  const MergeCounts counts = Store::open_for_writing(db).merge(sources);
  std::cerr << db << ": read " << counts.read << " rows, of which " << counts.written
            << " were new or newer\n";
  return 0;
}

}  // namespace fmha::cli
