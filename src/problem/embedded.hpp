#pragma once

#include <span>
#include <string_view>

namespace fmha {

/// A text file compiled into the programs by cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view name;  ///< Its path from the project's root.
  std::string_view text;
  std::string_view code_hash;  ///< Of the text as C++: comments and spacing do not count.
};

}  // namespace fmha
