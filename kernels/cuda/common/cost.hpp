// What the cost models of cuda/hopper and cuda/serving share. In both, a kernel lasts as long as
// its busiest block, which pays for each job and for each key, unless the memory is slower. Their
// constants are a least-squares fit of the logarithm of that time to sweeps: see "Without tuning"
// in docs/benchmarks.md.
#pragma once

#include <initializer_list>
#include <map>

#include "device/family.hpp"

namespace fmha {

/// A family's choices of tiles, by the microseconds that each is likely to take.
using TilesByCost = std::multimap<double, Config>;

/// The keys that a problem's jobs get through, in whole tiles.
struct JobKeys {
  /// A job has so many query `positions`, and one of so many `parts` of their keys.
  JobKeys(const Problem& problem, std::int64_t positions, std::int64_t tile_n,
          std::int64_t parts = 1);

  double longest;
  double shortest;
  double mean;
};

/// The larger head dim, in whole panels.
[[nodiscard]] int padded_width(const Problem& problem);

/// The problem's time for a job over that of one whose head dims are `width`.
[[nodiscard]] double share_of_width(const Problem& problem, int width);

[[nodiscard]] double memory_us(const DeviceInfo& device, std::int64_t bytes);

/// A smooth maximum, as these overlap only in part.
[[nodiscard]] double overlapped(std::initializer_list<double> times);

}  // namespace fmha
