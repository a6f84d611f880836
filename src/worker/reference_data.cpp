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

Pattern pattern_for(InputRange range) {
  return range == InputRange::wide ? Pattern::extreme : Pattern::moderate;
}

[[noreturn]] void refuse_memory(std::int64_t bytes) {
  throw NoMemory(
      "cannot get " + format_bytes(bytes) +
      " of host memory for its inputs and reference: " + std::generic_category().message(errno));
}

void fill_expected(const Problem& problem, const Case& inputs, const std::stop_token& stop) {
  // A test of the range is about arithmetic, which is the same in every tile.
  constexpr std::int64_t most_range_flops = 20'000'000'000;
  if (inputs.only_for ? flops_of(problem) <= most_range_flops : is_fully_checked(problem)) {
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

std::vector<std::string> ReferenceData::case_names(const Problem& problem,
                                                   const InputSource& source) {
  if (source.file) return {std::string(given_case)};
  const std::vector<TensorSpec> specs = tensors_of(problem);
  const std::int64_t rows = std::ranges::find(specs, Role::output, &TensorSpec::role)->rows();
  std::vector names{std::string(name_of(Pattern::normal)), std::string(name_of(Pattern::sharp))};
  for (const InputRange range : source.ranges) {
    names.insert(names.end(), ceil_div(extreme_kinds, rows),
                 std::string(name_of(pattern_for(range))));
  }
  return names;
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
    for (const InputRange range : {InputRange::wide, InputRange::narrow}) {
      if (name == name_of(pattern_for(range))) inputs.only_for = range;
    }
    for (const TensorSpec& spec : tensors_of(problem_)) {
      inputs.tensors.push_back(spec.role == Role::input ? next : nullptr);
      auto* const values = reinterpret_cast<float*>(next);
      if (spec.role == Role::output) inputs.expected.push_back({values, values + spec.elements()});
      next += place_bytes(spec);
    }
  }
}

ReferenceData ReferenceData::compute(const Problem& problem, const InputSource& source,
                                     const std::stop_token& stop) try {
  const std::vector<std::string> names = case_names(problem, source);
  const std::int64_t bytes = std::ssize(names) * case_bytes(problem);
  Descriptor memory(memfd_create("fmha-reference", MFD_CLOEXEC));
  if (memory.get() < 0 || ftruncate(memory.get(), bytes) != 0) refuse_memory(bytes);
  ReferenceData reference(problem, names, std::move(memory), MAP_SHARED);
  std::uint64_t seed = source.seed;
  for (const Case& each : reference.cases_) {
    if (stop.stop_requested()) break;
    if (source.file) {
      read_inputs(problem, each.tensors, [&](std::span<const TensorSpec> specs, HostTensors to) {
        read_input_tensors(*source.file, specs, to);
      });
    }
    if (const auto pattern = from_name<Pattern>(each.name)) {
      generate_inputs(problem, *pattern, each.tensors, seed++);
    }
    fill_expected(problem, each, stop);
  }
  return reference;
} catch (const std::bad_alloc&) {
  throw NoMemory("the host ran out of memory while computing its reference");
}

ReferenceData ReferenceData::view(const Problem& problem, const std::vector<std::string>& names,
                                  Descriptor memory) {
  return {problem, names, std::move(memory), MAP_PRIVATE};
}

}  // namespace fmha
