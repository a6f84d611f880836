#pragma once

#include <array>
#include <functional>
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
  bool takes_fallback = false;
  std::function<bool(const Result&)> accepts;  ///< If given, other winners are passed over.
};

enum class MatchKind { exact, nearest, fallback };
constexpr std::array<std::string_view, 3> names(MatchKind) {
  return {"exact", "nearest", "fallback"};
}

struct Match {
  Result result;  ///< As it was measured: a nearest match has another problem than the query.
  MatchKind kind = MatchKind::exact;
};

[[nodiscard]] MatchKind match_kind(const Result& winner, const Problem& wanted);

/// What a Neighborhood finds among `winners`, which list each contest's overall winner before those
/// of its other families. Throws InputError if the query fits several devices.
[[nodiscard]] std::optional<Match> find_match(std::span<const Result> winners, const Query& query);

/// The device that the query means, if any. Throws InputError if it fits several of `devices`.
[[nodiscard]] std::optional<DeviceId> choose_device(std::span<const DeviceId> devices,
                                                    const Query& query);

}  // namespace fmha
