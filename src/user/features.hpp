#pragma once

#include "user/kernel_file.hpp"

namespace fmha::user {

/// What a Python module supports, given the `features` that it lists. Throws InputError.
[[nodiscard]] Supports supports_of(const decltype(FileFacts::features)& features,
                                   Supports supports);

}  // namespace fmha::user
