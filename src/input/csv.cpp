#include "input/csv.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "input/limits.hpp"
#include "input/refusal.hpp"
#include "input/scalars.hpp"
#include "input/settings.hpp"
#include "input/words.hpp"

namespace fmha::input {
namespace {

struct Row {
  int line = 1;
  std::vector<std::string> cells;  ///< Up to the last that is not empty.
};

/// The rows that are not empty, up to a fault in the quoting if there is one.
struct Sheet {
  std::vector<Row> rows;
  bool broken = false;
  Row pending;   ///< The row being read; if broken, the one with the fault.
  int line = 1;  ///< Where the parser is.
};

void on_cell(void* data, std::size_t size, void* context) {
  Sheet& sheet = *static_cast<Sheet*>(context);
  const std::string_view cell(static_cast<const char*>(data), size);
  sheet.line += static_cast<int>(std::count(cell.begin(), cell.end(), '\n'));
  sheet.pending.cells.emplace_back(cell);
}

void on_row_end(int /*terminator*/, void* context) {
  Sheet& sheet = *static_cast<Sheet*>(context);
  std::vector<std::string>& cells = sheet.pending.cells;
  while (!cells.empty() && trim(cells.back()).empty()) cells.pop_back();
  if (!cells.empty()) sheet.rows.push_back(std::move(sheet.pending));
  sheet.pending = {.line = ++sheet.line};
}

Sheet split_sheet(std::string_view text, char separator) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, 1 << 16);
  Sheet sheet;
  sheet.broken =
      csv_parse(&parser, text.data(), text.size(), on_cell, on_row_end, &sheet) != text.size() ||
      csv_fini(&parser, on_cell, on_row_end, &sheet) != 0;
  return sheet;
}

struct Header {
  char separator = ',';
  Row row;
  std::ptrdiff_t keys = 0;
};

Header find_header(std::string_view text) {
  constexpr std::size_t searched_bytes = 1 << 16;
  Header best;
  for (const char separator : {',', ';', '\t', '|'}) {
    for (const Row& row : split_sheet(text.substr(0, searched_bytes), separator).rows) {
      const auto keys = std::count_if(row.cells.begin(), row.cells.end(), is_row_key);
      if (keys > best.keys) best = {separator, row, keys};
    }
  }
  return best;
}

/// A row above the header is a title, unless it looks like a shape that sorting has moved there.
void require_title(const Row& row, const Row& header) {
  const auto numbers = std::count_if(row.cells.begin(), row.cells.end(), is_number);
  if (numbers < 2 || row.cells[0].starts_with('#')) return;
  throw Refusal(row.line, fmt::format("this row of numbers is above the header on line {}; move "
                                      "the header to the top",
                                      header.line));
}

/// A label may start with '#' too, so in that column it makes a comment of a lone cell only.
bool is_comment(const Row& row, const Row& header) {
  const bool lone = row.cells.size() == 1;
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (row.cells[0] == error) return false;  // A spreadsheet's, which must not hide the row.
  }
  return row.cells[0].starts_with('#') && (lone || fold(header.cells[0]) != "label");
}

/// Refuses a spreadsheet's row of totals, which would often pass for a valid shape. The word alone
/// is no proof, as a label may be any text.
void require_no_total(const Row& row, const std::vector<double>& sums_above) {
  const auto says_total = [](const std::string& cell) {
    const std::string words = fold(cell);
    return words.find("total") != std::string::npos || words.starts_with("sum");
  };
  if (std::none_of(row.cells.begin(), row.cells.end(), says_total)) return;
  int sums = 0;
  for (std::size_t i = 0; i < std::min(row.cells.size(), sums_above.size()); ++i) {
    if (sums_above[i] > 0 && to_number(row.cells[i]) == sums_above[i]) ++sums;
  }
  if (sums < 2) return;
  throw Refusal(
      row.line,
      "this row is the total of those above; delete it, or give it another label if it is a shape");
}

void add_to_sums(const Row& row, std::vector<double>& sums) {
  for (std::size_t i = 0; i < std::min(row.cells.size(), sums.size()); ++i) {
    sums[i] += to_number(row.cells[i]).value_or(0);
  }
}

/// Drops the apostrophe with which our own CSV output keeps a cell from being taken for a formula.
std::string unguarded(const std::string& cell) {
  const bool guarded = cell.starts_with('\'') && trim(cell.substr(1)).find_first_of("=+-@") == 0;
  return cell.substr(guarded ? 1 : 0);
}

Tree to_map(const Row& row, const Row& header) {
  if (row.cells.size() == 1) {
    throw Refusal(
        row.line,
        quote(row.cells[0]) +
            " is alone in its row; separate the cells as in the header, or start a note with #");
  }
  Tree map{.kind = Tree::Kind::map, .line = row.line};
  for (std::size_t i = 0; i < std::max(row.cells.size(), header.cells.size()); ++i) {
    const std::string cell = i < row.cells.size() ? unguarded(row.cells[i]) : "";
    if (i < header.cells.size() && !trim(header.cells[i]).empty()) {
      map.entries.push_back({header.cells[i], header.line, {.line = row.line, .text = cell}});
    } else if (!trim(cell).empty() && !(i == 0 && is_number(cell))) {  // That is pandas' index.
      throw Refusal(row.line, fmt::format("{} is in column {}, which has no heading; give it one, "
                                          "or quote any cell that holds the separator",
                                          quote(cell), i + 1));
    }
  }
  return map;
}

}  // namespace

std::optional<Tree> parse_csv_table(std::string_view text) {
  const Header header = find_header(text);
  if (header.keys < 2) return std::nullopt;
  if (std::ssize(header.row.cells) > limits::columns) {
    throw Refusal(header.row.line,
                  fmt::format("more columns than the limit of {}; remove some", limits::columns));
  }
  const Sheet sheet = split_sheet(text, header.separator);
  if (sheet.broken) {
    throw Refusal(sheet.pending.line,
                  "a quote is not closed, or is inside a cell; put the whole cell in quotes and "
                  "double any quote in it");
  }
  Tree table{.kind = Tree::Kind::list};
  std::vector<double> sums(header.row.cells.size());
  for (const Row& row : sheet.rows) {
    if (row.line < header.row.line) {
      require_title(row, header.row);
    } else if (row.cells != header.row.cells && !is_comment(row, header.row)) {
      // After a single row, any value that repeats would count as a sum.
      if (table.items.size() > 1) require_no_total(row, sums);
      add_to_sums(row, sums);
      table.items.push_back(to_map(row, header.row));
    }
    // One row too many is enough for the table to be refused.
    if (std::ssize(table.items) > limits::shapes) break;
  }
  return table;
}

}  // namespace fmha::input
