#pragma once

#include "decode/plan.cuh"
#include "device/family.hpp"

namespace fmha {

/// The packed query rows of one KV head.
[[nodiscard]] std::int64_t packed_rows(const Problem& problem);

/// The tiles of packed rows in the whole problem. Each takes a block for each split.
[[nodiscard]] std::int64_t packed_tiles(const Problem& problem, std::int64_t tile_m);

[[nodiscard]] std::unique_ptr<Kernel> load_decode_kernel(const Problem& problem,
                                                         const decode::Plan& plan, int splits,
                                                         std::string_view image);

}  // namespace fmha
