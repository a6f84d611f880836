#pragma once

#include "device/family.hpp"

namespace fmha::user {

/// The family that a manifest describes. Throws InputError.
[[nodiscard]] std::shared_ptr<const Family> open_manifest(const std::string& path);

}  // namespace fmha::user
