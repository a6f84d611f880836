#include "kernels/shipped_family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "device/backends.hpp"
#include "ops/attention/tensors.hpp"
#include "problem/text.hpp"

namespace fmha {

std::optional<std::string> out_of_range(const Config& config, const std::vector<Range>& ranges) {
  for (const auto& [parameter, least, most, step] : ranges) {
    const std::int64_t value = config.at(parameter);
    const bool doubles = step == Range::powers_of_two;
    const bool is_step = doubles ? std::has_single_bit<std::uint64_t>(value) : value % step == 0;
    if (value >= least && value <= most && is_step) continue;
    const std::string multiple = step > 1 ? fmt::format("a multiple of {} ", step) : "";
    return fmt::format("{} ({}) must be {}from {} to {}", parameter, value,
                       doubles ? "a power of two " : multiple, least, most);
  }
  return std::nullopt;
}

std::optional<std::string> changes_bits(const Problem& problem, const Config& config,
                                        const Config& fixed) {
  for (const auto& [parameter, value] : fixed) {
    if (!problem.deterministic || config.at(parameter) == value) continue;
    return fmt::format("{} ({}) would change the bits; deterministic needs {}", parameter,
                       config.at(parameter), value);
  }
  return std::nullopt;
}

CallSizes usual_sizes(const Problem& problem) {
  const std::vector<TensorSpec> specs = tensors_of(problem);
  return {specs[tensor_k].sizes[0], specs[tensor_q].sizes[2], specs[tensor_k].sizes[2]};
}

ShippedFamily::ShippedFamily(Description description)
    : Family(description.supports), own_(std::move(description)) {
  std::string hashes = std::to_string(own_.launch_version);
  for (const EmbeddedFile& file : own_.sources) hashes += file.code_hash;
  source_hash_ = content_hash(hashes);
}

std::string ShippedFamily::compiler() const {
  return own_.device == DeviceKind::cpu ? FMHA_HOST_COMPILER : compiler_version(own_.device);
}

std::vector<std::string> ShippedFamily::parameters() const {
  std::vector<std::string> names(own_.parameters.size());
  std::ranges::transform(own_.parameters, names.begin(), &Range::parameter);
  return names;
}

std::optional<std::string> ShippedFamily::infeasible(const Task& task, const Config& config) const {
  if (auto reason = out_of_range(config, own_.parameters)) return reason;
  return does_not_fit(task, config);
}

Config ShippedFamily::first_feasible(const Task& task, Config given,
                                     std::span<const Preference> preferences) const {
  if (preferences.empty()) return given;
  const auto& [parameter, values] = preferences.front();
  if (given.contains(parameter)) return first_feasible(task, given, preferences.subspan(1));
  Config config;
  for (const std::int64_t value : values) {
    given[parameter] = value;
    config = first_feasible(task, given, preferences.subspan(1));
    if (!infeasible(task, config)) break;
  }
  return config;
}

Program ShippedFamily::program_of(const Task& task, std::string_view main,
                                  const Config& definitions) const {
  Program program{.target = compile_target(task.device)};
  for (const EmbeddedFile& file : own_.sources) {
    const std::string name(file.name.substr(file.name.find('/', sizeof("kernels")) + 1));
    if (name != main && (name.ends_with(".cu") || name.ends_with(".hip"))) continue;
    program.files.insert(name == main ? program.files.begin() : program.files.end(),
                         {name, std::string(file.text)});
  }
  for (const auto& [parameter, value] : definitions) {
    std::string macro = parameter;
    std::transform(macro.begin(), macro.end(), macro.begin(), ::toupper);
    program.options.push_back(fmt::format("-D{}={}", macro, value));
  }
  return program;
}

}  // namespace fmha
