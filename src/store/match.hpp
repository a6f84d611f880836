#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "problem/result.hpp"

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

/// The winner of the query's problem, else that of the nearest problem that differs from it in
/// sizes only. A problem with no cold-cache winner offers its warm one. `winners` lists each
/// contest's overall winner before those of its other families; rows that cannot win are passed
/// over. Throws InputError if the query fits several devices.
[[nodiscard]] std::optional<Match> find_match(std::span<const Result> winners, const Query& query);

/// An ok row of fmha-tune, and no baseline.
[[nodiscard]] bool can_win(const Result& result);

/// The same text for all problems that differ in sizes only.
[[nodiscard]] std::string size_free_key(const Problem& problem);

/// The device that the query means, if any. Throws InputError if it fits several of `devices`.
[[nodiscard]] std::optional<DeviceId> choose_device(std::span<const DeviceId> devices,
                                                    const Query& query);

/// "NVIDIA H200 (sm_90, 132 units)"
[[nodiscard]] std::string describe_device(const DeviceId& device);

}  // namespace fmha
