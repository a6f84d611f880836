#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/compare.hpp"
#include "report/data.hpp"
#include "report/grid.hpp"
#include "report/json.hpp"
#include "report/rows.hpp"
#include "report/wording.hpp"

namespace fmha {
namespace {

std::optional<double> median_of(const Result& result) {
  if (!report::is_timed(result) || !result.timing) return std::nullopt;
  return result.timing->median_us;
}

Fields pair_fields(const Pair& pair) {
  const auto cell = [](std::optional<double> value) { return value ? Cell(*value) : Cell(); };
  const auto& [before, after, verdict, ratio, noise] = pair;
  Fields fields = fields_of(after, {Part::label, Part::shape, Part::device, Part::modes});
  fields.insert(fields.end(), {{"kernel_before", before.kernel},
                               {"kernel_after", after.kernel},
                               {"config_before", before.config},
                               {"config_after", after.config},
                               {"median_us_before", cell(median_of(before))},
                               {"median_us_after", cell(median_of(after))},
                               {"ratio", cell(ratio)},
                               {"noise", cell(noise)},
                               {"verdict", std::string(name_of(verdict))}});
  return fields;
}

std::string note_on(const Pair& pair) {
  const auto& [before, after, verdict, ratio, noise] = pair;
  if (after.status != Status::ok) return fmt::format("{}: {}", name_of(after.status), after.reason);
  if (before.kernel == after.kernel && before.config == after.config) return "";
  return fmt::format("was {} {}, now {} {}", before.kernel, config_text(before.config),
                     after.kernel, config_text(after.config));
}

report::Grid grid_of(const std::vector<Pair>& pairs) {
  report::Grid grid{.headings = {"label", "shape", "device", "cache", "load", "verdict",
                                 "before us", "after us", "ratio", "noise"},
                    .text_columns = 6};
  const bool has_one_device = std::all_of(pairs.begin(), pairs.end(), [&](const Pair& pair) {
    return pair.after.device == pairs.front().after.device;
  });
  for (const Pair& pair : pairs) {
    const Result& after = pair.after;
    grid.rows.push_back(
        {{after.shape.label, report::describe_problem(after.shape.problem),
          has_one_device ? "" : after.device.name, after.cache == CacheMode::cold ? "cold" : "",
          after.load == LoadMode::sustained ? "sustained" : "", std::string(name_of(pair.verdict)),
          report::figure(median_of(pair.before)), report::figure(median_of(after)),
          pair.ratio ? fmt::format("{:.3f}", *pair.ratio) : "",
          pair.noise ? fmt::format("{:.1f}%", 100 * *pair.noise) : ""},
         note_on(pair)});
  }
  return grid;
}

std::string closing_line(const Comparison& comparison) {
  const std::vector<Pair>& pairs = comparison.pairs;
  const auto count = [&](Verdict verdict) {
    return std::count_if(pairs.begin(), pairs.end(),
                         [&](const Pair& pair) { return pair.verdict == verdict; });
  };
  std::string line =
      fmt::format("Of {} compared, {} slower and {} faster beyond the noise and {:g}%; {} broken",
                  pairs.size(), count(Verdict::slower), count(Verdict::faster),
                  100 * comparison.threshold, count(Verdict::broken));
  if (const auto doubts = count(Verdict::inconclusive))
    line += fmt::format("; {} inconclusive", doubts);
  double log_sum = 0;
  int timed = 0;
  for (const Pair& pair : pairs) {
    if (!pair.ratio) continue;
    log_sum += std::log(*pair.ratio);
    ++timed;
  }
  if (timed > 0) line += fmt::format("; geometric mean ratio {:.3f}", std::exp(log_sum / timed));
  return line + "\n";
}

}  // namespace

std::string format_comparison(const Comparison& comparison, Format format) {
  const std::vector<Pair>& pairs = comparison.pairs;
  if (format == Format::table || format == Format::markdown) {
    const report::Grid grid = grid_of(pairs);
    return (format == Format::table ? text_table(grid) : markdown_table(grid)) + "\n" +
           closing_line(comparison);
  }
  std::vector<Fields> rows(pairs.size());
  std::transform(pairs.begin(), pairs.end(), rows.begin(), pair_fields);
  if (format == Format::json) return report::json_array(rows);
  std::vector<std::string_view> header;
  for (const Field& field : rows.empty() ? Fields() : rows.front()) header.push_back(field.name);
  return header.empty() ? "" : report::csv_table(header, rows);
}

}  // namespace fmha
