#pragma once

#include "user/manifest.hpp"

namespace fmha::user {

/// A kernel's source and the headers that it includes, as they were at one moment. The compiler
/// gets them from here, so that an edit during a run cannot slip under an older hash.
struct Sources {
  std::vector<SourceFile> files;  ///< The source first. Messages name the files on disk.
  std::string hash;               ///< Of the texts, wherever they are kept.
};

/// Follows every #include, whatever #if it is under. Throws InputError.
[[nodiscard]] Sources read_sources(const Manifest& manifest);

/// The options that let the compiler find the vendor's own headers, if they are installed.
[[nodiscard]] std::vector<std::string> toolkit_options(DeviceKind device);

/// The line after which the compiler takes itself to be at this line of this file.
[[nodiscard]] std::string line_directive(int line, const std::filesystem::path& file);

}  // namespace fmha::user
