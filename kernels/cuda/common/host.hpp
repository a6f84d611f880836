// Host code that cuda/mma and cuda/decode share.
#pragma once

#include "common/operands.cuh"
#include "device/family.hpp"

namespace fmha {

/// Everything but the tensors.
[[nodiscard]] Operands operands_of(const Problem& problem);

/// Throws InputError if some row of a tensor does not start on a multiple of 16 bytes.
void bind_tensors(Operands& operands, const Arguments& arguments);

/// A parameter's values, the best first.
struct Preference {
  const char* parameter;
  std::vector<std::int64_t> values;
};

/// Fills in what `given` lacks with the first combination that is feasible, the last parameter
/// giving way first. If none is, each takes its last value, so that the reason blames `given`.
[[nodiscard]] Config first_feasible(const Family& family, const Task& task, Config given,
                                    std::span<const Preference> preferences);

/// Why the device cannot run mma.sync and cp.async.
[[nodiscard]] std::optional<std::string> older_than_ampere(const DeviceInfo& device);

/// Why `occupancy` blocks of `threads` threads cannot have `needed` registers a thread.
[[nodiscard]] std::optional<std::string> too_many_registers(int occupancy, int threads, int needed);

}  // namespace fmha
