// How the shipped CUDA kernels cut a problem up, worked out from a stored row. The tests hold this
// to what the kernels do under the emulator.
#pragma once

#include <cstdint>
#include <optional>

#include "problem/result.hpp"

namespace fmha {

struct TiledWork {
  int threads = 0;  ///< Of a block.
  /// Those that have work. Unknown for a persistent kernel, and for a batch of uneven queries.
  std::optional<std::int64_t> blocks;
  bool has_equal_blocks = false;  ///< Whether they all have as many keys.
  bool has_clusters = false;

  /// What the tensor cores do, useful or not. A split last wave can add a little.
  double flops = 0;
  double masked_flops = 0;   ///< On scores that the mask then hides.
  double padding_flops = 0;  ///< On the rows, keys and features that only fill a tile up.
};

/// The query heads that share a tile of cuda/hopper, which takes its rule from here.
[[nodiscard]] int hopper_packed_heads(const Problem& problem, std::int64_t tile_m);

/// Nothing but for cuda/hopper, cuda/mma and cuda/decode.
[[nodiscard]] std::optional<TiledWork> tiled_work_of(const Result& result);

}  // namespace fmha
