#pragma once

// JSON and CSV: every column, for programs.

#include <span>
#include <string>

#include "report/report.hpp"
#include "report/rows.hpp"

namespace fmha::report {

[[nodiscard]] std::string shapes_as_data(std::span<const Shape> shapes, Format format);
[[nodiscard]] std::string results_as_data(std::span<const Row> rows, Format format);

}  // namespace fmha::report
