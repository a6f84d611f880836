#pragma once

#include <span>
#include <string>
#include <string_view>

#include "problem/embedded.hpp"

namespace fmha {

// Defined by cmake/embed.cmake.
[[nodiscard]] std::span<const EmbeddedFile> shipped_tables();
[[nodiscard]] std::span<const EmbeddedFile> shipped_spaces();

}  // namespace fmha

namespace fmha::input {

/// "a, b, c": the names that load_text() takes for these files.
[[nodiscard]] std::string shipped_names(std::span<const EmbeddedFile> shipped);

/// The text of the file `name`, or else of the one among `shipped` that has this name, with or
/// without its extension. It has no byte-order mark, UTF-16 and UTF-32 have become UTF-8, and
/// every line ends in "\n". Throws Refusal.
[[nodiscard]] std::string load_text(const std::string& name, std::span<const EmbeddedFile> shipped);

[[nodiscard]] bool is_utf8(std::string_view text);

}  // namespace fmha::input
