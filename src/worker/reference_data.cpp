#include "worker/reference_data.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include "input/safetensors.hpp"
#include "problem/text.hpp"

namespace fmha {
namespace {

constexpr std::string_view given_case = "given";

std::int64_t padded(std::int64_t bytes) {
  constexpr std::int64_t alignment = 256;
  return ceil_div(bytes, alignment) * alignment;
}

/// An output's place holds its expected values, then a tolerance a row.
std::int64_t place_bytes(const TensorSpec& spec) {
  return padded(spec.role == Role::input ? spec.bytes() : Checker::bytes_for(spec));
}

[[noreturn]] void refuse_memory(std::int64_t bytes) {
  throw std::system_error(errno, std::generic_category(),
                          "cannot get " + format_bytes(bytes) + " for the reference");
}

void fill_expected(const Problem& problem, const Case& inputs, const std::stop_token& stop) {
  if (is_fully_checked(problem)) {
    compute_reference(problem, inputs.tensors, inputs.expected, stop);
    return;
  }
  auto expected = inputs.expected.begin();
  for (const TensorSpec& spec : tensors_of(problem)) {
    if (spec.role == Role::output) std::fill_n(expected++->tolerance, spec.rows(), INFINITY);
  }
  for (std::size_t output = 0; output < inputs.expected.size(); ++output) {
    compute_reference_rows(problem, inputs.tensors, inputs.expected, sample_rows(problem, output),
                           output, stop);
  }
}

}  // namespace

std::vector<std::string> ReferenceData::case_names(bool has_inputs) {
  if (has_inputs) return {std::string(given_case)};
  const auto patterns = names(Pattern{});
  return {patterns.begin(), patterns.end()};
}

std::int64_t ReferenceData::case_bytes(const Problem& problem) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : tensors_of(problem)) bytes += place_bytes(spec);
  return bytes;
}

ReferenceData::ReferenceData(Problem problem, const std::vector<std::string>& names,
                             Descriptor memory, int sharing)
    : problem_(std::move(problem)), memory_(std::move(memory)) {
  const std::int64_t bytes = std::ssize(names) * case_bytes(problem_);
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing, memory_.get(), 0);
  if (start == MAP_FAILED) refuse_memory(bytes);
  mapping_.reset(static_cast<std::byte*>(start), [bytes](std::byte* at) { munmap(at, bytes); });

  std::byte* next = mapping_.get();
  for (const std::string& name : names) {
    Case& inputs = cases_.emplace_back(Case{name});
    for (const TensorSpec& spec : tensors_of(problem_)) {
      inputs.tensors.push_back(spec.role == Role::input ? next : nullptr);
      auto* const values = reinterpret_cast<float*>(next);
      if (spec.role == Role::output) inputs.expected.push_back({values, values + spec.elements()});
      next += place_bytes(spec);
    }
  }
}

ReferenceData ReferenceData::compute(const Problem& problem,
                                     const std::optional<std::filesystem::path>& inputs,
                                     const std::stop_token& stop) {
  const std::vector<std::string> names = case_names(inputs.has_value());
  const std::int64_t bytes = std::ssize(names) * case_bytes(problem);
  Descriptor memory(memfd_create("fmha-reference", MFD_CLOEXEC));
  if (memory.get() < 0 || ftruncate(memory.get(), bytes) != 0) refuse_memory(bytes);
  ReferenceData reference(problem, names, std::move(memory), MAP_SHARED);
  for (const Case& each : reference.cases_) {
    if (stop.stop_requested()) break;
    if (inputs) {
      read_inputs(problem, each.tensors, [&](std::span<const TensorSpec> specs, HostTensors to) {
        read_input_tensors(*inputs, specs, to);
      });
    }
    if (const auto pattern = from_name<Pattern>(each.name)) {
      generate_inputs(problem, *pattern, each.tensors);
    }
    fill_expected(problem, each, stop);
  }
  return reference;
}

ReferenceData ReferenceData::view(const Problem& problem, const std::vector<std::string>& names,
                                  Descriptor memory) {
  return {problem, names, std::move(memory), MAP_PRIVATE};
}

}  // namespace fmha
