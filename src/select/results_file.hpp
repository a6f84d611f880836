#pragma once

// Results in a database, or in the JSON that the programs print. A failure throws InputError.

#include <filesystem>
#include <string>

#include "store/store.hpp"

namespace fmha {

[[nodiscard]] bool is_sqlite(const std::filesystem::path& file);

/// A database that can be opened, or the results in a JSON file.
[[nodiscard]] MergeSource read_source(const std::string& file);

/// A database, or one in memory with the results of a JSON file.
[[nodiscard]] Store open_results(const std::string& file);

}  // namespace fmha
