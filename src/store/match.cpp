#include "store/match.hpp"

#include <algorithm>
#include <cctype>
#include <tuple>
#include <vector>

#include "problem/error.hpp"
#include "problem/keys.hpp"
#include "problem/sizes.hpp"

namespace fmha {
namespace {

/// Lower case, with one space around each word.
std::string as_words(std::string_view text) {
  std::string words = " ";
  for (const unsigned char c : std::string(text) + " ") {
    if (std::isalnum(c) != 0 || c == '_' || c >= 0x80) {
      words += static_cast<char>(std::tolower(c));
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words;
}

/// Whole words only, so that "A10" never finds an A100.
std::vector<DeviceId> devices_named(std::span<const DeviceId> devices, const std::string& name) {
  const std::string wanted = as_words(name);
  std::vector<DeviceId> whole;
  std::vector<DeviceId> partial;
  for (const DeviceId& device : devices) {
    if (as_words(device.name) == wanted) whole.push_back(device);
    if (as_words(describe_device(device)).find(wanted) != std::string::npos) {
      partial.push_back(device);
    }
  }
  return whole.empty() ? partial : whole;
}

std::vector<DeviceId> devices_of(std::span<const Result> winners) {
  std::vector<DeviceId> devices;
  for (const Result& winner : winners) {
    if (can_win(winner) && std::count(devices.begin(), devices.end(), winner.device) == 0) {
      devices.push_back(winner.device);
    }
  }
  return devices;
}

}  // namespace

std::optional<Match> find_match(std::span<const Result> winners, const Query& query) {
  const std::optional<DeviceId> device = choose_device(devices_of(winners), query);
  const Problem kind = without_sizes(query.problem);
  const auto applies = [&](const Result& winner) {
    return winner.device == device && winner.load == query.load &&
           (winner.cache == query.cache || winner.cache == CacheMode::warm) &&
           without_sizes(winner.shape.problem) == kind && can_answer(winner, query);
  };
  const nearness::Position wanted = nearness::position_of(sizes_of(query.problem));
  const auto rank = [&](const Result& winner) {
    const Problem& problem = winner.shape.problem;
    return std::tuple(problem != query.problem,
                      nearness::distance(nearness::position_of(sizes_of(problem)), wanted),
                      winner.cache != query.cache);
  };
  const auto is_nearer = [&](const Result& a, const Result& b) {
    if (rank(a) != rank(b)) return rank(a) < rank(b);
    return problem_key(a.shape.problem) < problem_key(b.shape.problem);
  };

  const Result* best = nullptr;
  for (const Result& winner : winners) {
    if (applies(winner) && (best == nullptr || is_nearer(winner, *best))) best = &winner;
  }
  if (best == nullptr) return std::nullopt;
  return match_of(*best, query.problem);
}

bool can_answer(const Result& winner, const Query& query) {
  return can_win(winner) && (!query.family || winner.kernel == *query.family) &&
         nearness::is_within(sizes_of(query.problem), limits_of(winner.size_limits));
}

std::optional<DeviceId> choose_device(std::span<const DeviceId> devices, const Query& query) {
  if (query.device) return query.device;
  const std::vector<DeviceId> fitting = query.device_name
                                            ? devices_named(devices, *query.device_name)
                                            : std::vector(devices.begin(), devices.end());
  if (fitting.empty()) return std::nullopt;
  if (fitting.size() == 1) return fitting.front();
  std::string message = "several devices have winners; name one (--device-name):";
  for (const DeviceId& device : fitting) message += "\n  " + describe_device(device);
  throw InputError(message);
}

}  // namespace fmha
