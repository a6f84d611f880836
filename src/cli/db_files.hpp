#pragma once

// The files that fmha-db reads and writes. Each function throws InputError.

#include <string>

#include "store/store.hpp"

namespace fmha::cli {

/// A database that can be opened, or the results in a JSON file.
[[nodiscard]] MergeSource read_source(const std::string& file);

/// A database, or one in memory with the results of a JSON file.
[[nodiscard]] Store open_results(const std::string& file);

/// Writes to standard output if `file` is empty. Else it replaces the file whole or not at all, and
/// refuses a database, or the file `source` that the text was made from.
void write_output(const std::string& text, const std::string& file = "",
                  const std::string& source = "");

}  // namespace fmha::cli
