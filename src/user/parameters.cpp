#include "user/parameters.hpp"

#include <fmt/core.h>

#include <set>

#include "input/limits.hpp"
#include "input/product.hpp"
#include "input/words.hpp"

namespace fmha::user {
namespace {

constexpr std::size_t longest_name = 64;

Config point_at(const std::vector<Parameter>& axes, std::int64_t index, Config config = {}) {
  input::visit_combination(
      axes, index, [&](const Parameter& axis, std::int64_t value) { config[axis.name] = value; });
  return config;
}

}  // namespace

std::optional<std::string> fault_in(const std::vector<Parameter>& parameters) {
  std::set<std::string> seen;
  for (const auto& [name, values] : parameters) {
    const std::string parameter = "the parameter " + input::quote(name);
    if (!input::is_identifier(name) || name.size() > longest_name) {
      return fmt::format("{} needs a name of up to {} letters, digits and _", parameter,
                         longest_name);
    }
    if (!seen.insert(input::fold(name)).second) return parameter + " is given twice; remove one";
    if (values.empty()) return parameter + " has no values; give one";
  }
  if (input::count_combinations(parameters) <= input::limits::configs) return std::nullopt;
  return fmt::format("the parameters make more configs than the limit of {}; shorten the lists",
                     input::limits::configs);
}

std::optional<std::string> fault_in_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+./").find(c) != std::string_view::npos;
  };
  if (!name.empty() && name.size() <= longest_name &&
      std::all_of(name.begin(), name.end(), is_plain)) {
    return std::nullopt;
  }
  return fmt::format("the name is {}; give one of 1 to {} letters, digits and _-+./",
                     input::quote(name), longest_name);
}

std::vector<std::string> UserFamily::parameters() const {
  std::vector<std::string> names;
  names.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) names.push_back(parameter.name);
  return names;
}

std::vector<Config> UserFamily::own_points() const {
  std::vector<Config> points(input::count_combinations(parameters_));
  for (std::int64_t i = 0; i < std::ssize(points); ++i) points[i] = point_at(parameters_, i);
  return points;
}

Config UserFamily::complete(const Task& task, Config given) const {
  std::vector<Parameter> open = parameters_;
  std::erase_if(open, [&](const Parameter& each) { return given.contains(each.name); });
  if (open.empty()) return given;
  for (std::int64_t i = 0, count = input::count_combinations(open); i < count; ++i) {
    Config config = point_at(open, i, given);
    if (!infeasible(task, config)) return config;
  }
  return point_at(open, 0, given);
}

}  // namespace fmha::user
