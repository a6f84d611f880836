#pragma once

#include <cstdlib>
#include <string>

namespace fmha {

/// The database of a user who names none.
[[nodiscard]] inline std::string default_database() {
  const char* const named = std::getenv("FMHA_DB");
  return named != nullptr && *named != '\0' ? named : "fmha.db";
}

}  // namespace fmha
