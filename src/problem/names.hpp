#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

namespace fmha {

// An enum gets its canonical spellings from an overload of `names(Enum)` that returns them in the
// order of the enumerators.

template <typename Enum>
[[nodiscard]] constexpr std::string_view name_of(Enum value) {
  return names(Enum{})[static_cast<std::size_t>(value)];
}

template <typename Enum>
[[nodiscard]] constexpr std::optional<Enum> from_name(std::string_view name) {
  const auto all = names(Enum{});
  const auto found = std::find(all.begin(), all.end(), name);
  if (found == all.end()) return std::nullopt;
  return static_cast<Enum>(found - all.begin());
}

}  // namespace fmha
