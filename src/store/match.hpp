#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "problem/contest.hpp"

namespace fmha {

struct Query {
  /// Takes precedence over `device_name`. With neither, there must be one device only.
  std::optional<DeviceId> device;
  /// A device's name, or whole words of its description, in any letter case: "h200".
  std::optional<std::string> device_name;
  Problem problem;  ///< Canonical.
  CacheMode cache = CacheMode::warm;
  LoadMode load = LoadMode::burst;
  std::optional<std::string> family;  ///< Absent: the overall winner.
};

enum class MatchKind { exact, nearest };
constexpr std::array<std::string_view, 2> names(MatchKind) { return {"exact", "nearest"}; }

struct Match {
  Result result;  ///< As it was measured: a nearest match has another problem than the query.
  MatchKind kind = MatchKind::exact;
};

[[nodiscard]] inline Match match_of(const Result& winner, const Problem& wanted) {
  return {winner, winner.shape.problem == wanted ? MatchKind::exact : MatchKind::nearest};
}

/// The winner of the query's problem, else that of the nearest problem that differs from it in
/// sizes only and whose config can run it. A problem with no cold-cache winner offers its warm one.
/// `winners` lists each contest's overall winner before those of its other families; rows that
/// cannot win are passed over. Throws InputError if the query fits several devices.
[[nodiscard]] std::optional<Match> find_match(std::span<const Result> winners, const Query& query);

/// Whether the winner, of the query's device, modes and kind of problem, answers it.
[[nodiscard]] bool can_answer(const Result& winner, const Query& query);

/// The device that the query means, if any. Throws InputError if it fits several of `devices`.
[[nodiscard]] std::optional<DeviceId> choose_device(std::span<const DeviceId> devices,
                                                    const Query& query);

}  // namespace fmha
