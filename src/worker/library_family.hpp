#pragma once

#include "device/family.hpp"
#include "measure/clock.hpp"

namespace fmha {

/// The family in a user's library. Only load() brings the library into this process; all questions
/// go to another, which has `timeout` for each. Throws InputError.
[[nodiscard]] std::shared_ptr<const Family> open_library(const std::string& path, Seconds timeout);

}  // namespace fmha
