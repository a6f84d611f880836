#pragma once

// The files that fmha-db writes. A failure throws InputError.

#include <string>

#include "select/results_file.hpp"

namespace fmha::cli {

/// Writes to standard output if `file` is empty. Else it replaces the file whole or not at all, and
/// refuses a database, or the file `source` that the text was made from.
void write_output(const std::string& text, const std::string& file = "",
                  const std::string& source = "");

}  // namespace fmha::cli
