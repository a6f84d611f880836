#include "cli/commands.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "bench/once.hpp"
#include "cli/output.hpp"
#include "cli/setup.hpp"
#include "cli/user_kernels.hpp"
#include "cli/values.hpp"
#include "device/backends.hpp"
#include "input/shapes.hpp"
#include "trial/work.hpp"
#include "tune/compile_only.hpp"
#include "tune/multi_device.hpp"
#include "worker/server.hpp"

namespace fmha::cli {
namespace {

int terminal_columns() {
  constexpr int usual = 80;
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : usual;
}

/// Programs read JSON and CSV, so there the summary goes to standard error.
void report(std::span<const Result> rows, const std::string& summary, Format format) {
  print(format_results(rows, format));
  const bool is_for_people = format == Format::table || format == Format::markdown;
  if (is_for_people) print("\n" + summary);
  if (!is_for_people) std::cerr << summary;
}

int status_of(std::span<const Result> results) {
  const auto is_fine = [](const Result& row) { return row.baseline || row.status == Status::ok; };
  return std::all_of(results.begin(), results.end(), is_fine) ? 0 : no_result;
}

std::vector<Shape> shapes_to_tune(const TuneOptions& options, Progress& progress) {
  if (!options.names_shapes()) {
    throw InputError(
        "name the shapes to tune, as in --shapes survey, --model config.json or --shape "
        "heads=8,seqlen=1024,head_dim=128");
  }
  std::vector<Shape> shapes = read_shapes(options, progress);
  if (!options.shard) return shapes;
  const Shard shard = parse_shard("--shard", *options.shard);
  const std::vector<int> parts = split_by_work(shapes, shard.count);
  std::vector<Shape> own;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (parts[i] == shard.index) own.push_back(shapes[i]);
  }
  return own;
}

int compile(std::span<const Shape> shapes, const Conditions& conditions, const Search& search,
            Format format, Progress& progress) {
  std::vector<Result> rows;
  int status = 0;
  for (const std::vector<Result>& own : compile_only(shapes, conditions, search, progress)) {
    const auto is_compiled = [](const Result& row) { return row.status == Status::compiled; };
    if (std::none_of(own.begin(), own.end(), is_compiled)) status = no_result;
    rows.insert(rows.end(), own.begin(), own.end());
  }
  report(rows, format_compile_summary(rows), format);
  return status;
}

int run(const TuneOptions& options, const Families& shipped, Progress& progress) {
  std::optional<Clock::time_point> deadline;
  if (options.budget) deadline = from_now(parse_duration("--budget", *options.budget));
  const std::vector<Shape> shapes = shapes_to_tune(options, progress);
  if (options.list_shapes) {
    print(format_shapes(shapes, options.format));
    return 0;
  }
  const auto [known, named] = open_kernels(options, shipped);
  Search search{pick_kernels(known, named), read_space(options.search, known)};
  if (options.warmup || options.repeat) search.fixed = sampling_of(options);
  search.force = options.force;

  std::vector<DeviceInfo> devices = options.arch
                                        ? std::vector{find_architecture(*options.arch)}
                                        : pick_devices(options.device, search.families, progress);
  if (!options.all_devices) devices.resize(1);
  search.families = for_device(search.families, devices.front(), !named.empty());
  std::vector<Conditions> conditions;
  conditions.reserve(devices.size());
  for (const DeviceInfo& device : devices) {
    conditions.push_back(conditions_for(device, options, search.families));
  }
  if (options.compile_only) {
    return compile(shapes, conditions.front(), search, options.format, progress);
  }

  Store store = Store::open_for_writing(options.db);
  for (Conditions& each : conditions) {
    each.deadline = deadline;
    progress.say(announce(each.device));
  }
  CompilePool pool;
  std::vector<Result> winners;
  std::vector<Result> points;
  for (const Outcome& outcome :
       sweep_on_all(shapes, conditions, search, {store, pool, progress}, options.all)) {
    winners.push_back(outcome.best);
    points.insert(points.end(), outcome.rows.begin(), outcome.rows.end());
  }
  progress.say(progress.breakdown());
  report(options.all ? points : winners, format_summary(winners), options.format);
  return status_of(winners);
}

int run(const BenchOptions& options, const Families& shipped, Progress& progress) {
  const std::vector<Shape> shapes =
      options.names_shapes() ? read_shapes(options, progress) : read_shape_table("ladder");
  if (options.list_shapes) {
    print(format_shapes(shapes, options.format));
    return 0;
  }
  check_tensor_files(options, shapes.size());
  const auto [known, named] = open_kernels(options, shipped);
  Bench bench{.families = pick_kernels(known, named),
              .baselines = pick_baselines(known, options.baselines),
              .space = read_space("default", known),
              .sampling = sampling_of(options),
              .call_cost = options.timing,
              .output = options.output,
              .dump = options.dump};
  if (options.config) bench.config = parse_config_argument(*options.config);

  const DeviceInfo device = pick_devices(options.device, bench.families, progress).front();
  bench.families = for_device(bench.families, device, !named.empty());
  bench.baselines = for_device(bench.baselines, device, true);
  // A baseline whose library is missing says so now, before anything is measured.
  for (const auto& baseline : bench.baselines) std::ignore = baseline->compiler();
  for (const auto& family : for_device(known, device, false)) {
    const bool is_named = std::ranges::count(bench.baselines, family) > 0;
    if (family->runs_unasked() && !is_named) bench.baselines.push_back(family);
  }
  Families running = bench.families;
  running.insert(running.end(), bench.baselines.begin(), bench.baselines.end());
  Conditions conditions = conditions_for(device, options, running);
  conditions.origin = options.inputs ? Origin::inputs : Origin::bench;
  conditions.inputs.file = options.inputs;
  progress.say(announce(device));

  std::vector<Result> results;
  if (options.once) {
    std::optional<Store> store;
    if (std::filesystem::exists(options.db)) store = Store::open_for_reading(options.db);
    results = run_once(shapes, conditions, bench, store ? &*store : nullptr, progress);
  } else {
    Store store = Store::open_for_writing(options.db);
    CompilePool pool;
    results = run_bench(shapes, conditions, bench, {store, pool, progress});
  }
  report(results, format_summary(results), options.format);
  return status_of(results);
}

template <typename Options>
int main_with(const char* name, Parsed<Options> (*parse)(int, char**), int argc, char** argv,
              const Families& known) {
  if (const std::optional<Channel> parent = channel_to_parent(argc, argv)) {
    serve(*parent, known);
    return 0;
  }
  try {
    const Parsed<Options> parsed = parse(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    Progress progress(std::cerr, terminal_columns());
    return run(std::get<Options>(parsed), known, progress);
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << "\n";
    return bad_input;
  }
}

}  // namespace

int tune_main(int argc, char** argv, const Families& known) {
  return main_with("fmha-tune", parse_tune_options, argc, argv, known);
}

int bench_main(int argc, char** argv, const Families& known) {
  return main_with("fmha-bench", parse_bench_options, argc, argv, known);
}

}  // namespace fmha::cli
