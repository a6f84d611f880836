#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fmha {

/// The parts of `text` between separators. Empty text has no parts.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

[[nodiscard]] std::string join(std::span<const std::string_view> parts,
                               std::string_view separator = ", ");

/// "1.5 GiB", "227 KiB", "96 bytes".
[[nodiscard]] std::string format_bytes(std::int64_t bytes);

/// "1 shape", "2 shapes".
[[nodiscard]] std::string count_of(std::int64_t count, std::string_view noun);

/// 16 hex digits that name a content (64-bit FNV-1a). It tells edits apart; it is no signature.
[[nodiscard]] std::string content_hash(std::string_view text);

/// The text as one word of a shell command.
[[nodiscard]] std::string shell_word(const std::string& text);

}  // namespace fmha
