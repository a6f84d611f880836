#pragma once

#include <filesystem>

#include "store/sqlite.hpp"

namespace fmha::sql {

// Both give a database of the newest schema, and refuse a file that is another program's, or a
// newer release's, without changing it.

[[nodiscard]] Database open_writable(const std::filesystem::path& file);
[[nodiscard]] Database open_readable(const std::filesystem::path& file);

[[nodiscard]] Database open_in_memory();

}  // namespace fmha::sql
