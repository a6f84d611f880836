#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace fmha::report {

/// A table for a person, before it is laid out. Columns that are empty in every row are left out.
struct Grid {
  struct Row {
    std::vector<std::string> cells;  ///< One a heading.
    std::string note;                ///< Free text, after the last cell that is not empty.
  };

  std::vector<std::string> headings;
  std::size_t text_columns = 0;  ///< These come first; the rest are numbers, aligned right.
  std::vector<Row> rows;
};

/// The width of text_table(), without the notes.
[[nodiscard]] std::size_t text_width(const Grid& grid);

[[nodiscard]] std::string text_table(const Grid& grid);
[[nodiscard]] std::string markdown_table(const Grid& grid);

}  // namespace fmha::report
