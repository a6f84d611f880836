// Ways to take a field of entries through a rig. Each leaves its times in the entries.
#pragma once

#include "tune/rig.hpp"

namespace fmha {

/// Samples the entries in turn, round after round.
void measure(Rig& rig, const Field& field, Rounds rounds);
void measure(Rig& rig, const Field& field, const FixedSampling& sampling);

/// Verifies an entry, and takes just enough samples to see whether it is in the running.
void screen(Rig& rig, Entry& entry);

/// Races the entries. Null if all fail.
[[nodiscard]] Entry* race_among(Rig& rig, const Field& field);

/// The ok entry with the lowest median so far; a tie goes to the first. Null if there is none.
[[nodiscard]] Entry* best_so_far(const Field& field);

/// Whether the times so far leave an ok entry a chance against one whose median is `best_us`.
[[nodiscard]] bool is_in_reach(const Entry& entry, double best_us);

/// If only some of an entry's rows have been checked, compares the rest with the output of the
/// first of `others` that verifies.
void cross_check(Rig& rig, Entry& entry, const Field& others);

}  // namespace fmha
