#pragma once

#include <span>

#include "store/records.hpp"
#include "store/store.hpp"

namespace fmha::sql {

/// Store::merge(), inside the caller's transaction. Exported results are credited to `run`.
[[nodiscard]] MergeCounts merge(Database& into, std::span<const MergeSource> sources,
                                const Run& run);

}  // namespace fmha::sql
