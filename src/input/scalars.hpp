#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "input/tree.hpp"

namespace fmha::input {

/// Whether the text says "no value": nothing, "none", "null", "n/a" or "-".
[[nodiscard]] bool is_none(std::string_view text);

[[nodiscard]] std::optional<double> to_number(std::string_view written);
[[nodiscard]] bool is_number(std::string_view text);

// Each reads an entry's scalar as people and spreadsheets write it, or throws Refusal.

[[nodiscard]] std::int64_t read_whole(const Entry& entry);
[[nodiscard]] double read_real(const Entry& entry);
[[nodiscard]] bool read_flag(const Entry& entry);

/// Throws Refusal with "key ('value') " in front of `fault`.
[[noreturn]] void refuse_value(const Entry& entry, std::string_view fault);

}  // namespace fmha::input
