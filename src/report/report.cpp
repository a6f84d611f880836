#include "report/report.hpp"

#include "report/data.hpp"
#include "report/tables.hpp"

namespace fmha {
namespace {

bool is_data(Format format) { return format == Format::json || format == Format::csv; }

std::string format_rows(std::span<const report::Row> rows, Format format) {
  return is_data(format) ? results_as_data(rows, format) : results_as_tables(rows, format);
}

}  // namespace

std::string format_shapes(std::span<const Shape> shapes, Format format) {
  return is_data(format) ? report::shapes_as_data(shapes, format)
                         : report::shapes_as_table(shapes, format);
}

std::string format_results(std::span<const Result> results, Format format) {
  return format_rows(report::rows_of(results), format);
}

std::string format_outcomes(std::span<const Outcome> outcomes, Format format) {
  return format_rows(report::rows_of(outcomes, !is_data(format)), format);
}

std::string format_match(const Result& result, std::string_view match, Format format) {
  const report::Row row{.result = &result, .match = match};
  return format_rows({&row, 1}, format);
}

}  // namespace fmha
