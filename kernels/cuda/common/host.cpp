#include "common/host.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/cuda/cuda_family.hpp"
#include "problem/error.hpp"

namespace fmha {
namespace {

Strided strided(const TensorView& view, std::string_view name) {
  const Strided tensor{static_cast<char*>(view.data), 2 * view.strides[0], 2 * view.strides[1],
                       2 * view.strides[2]};
  const auto address = reinterpret_cast<std::uintptr_t>(view.data);
  if ((address | tensor.batch_stride | tensor.head_stride | tensor.position_stride) % 16 != 0) {
    throw InputError(fmt::format(
        "{}: the address must be a multiple of 16 bytes, and each stride one of 8 elements", name));
  }
  return tensor;
}

}  // namespace

Operands operands_of(const Problem& problem) {
  return {.scale_log2 = scale_log2(problem),
          .seqlen_q = static_cast<int>(problem.seqlen_q),
          .seqlen_k = static_cast<int>(problem.seqlen_k),
          .diagonal = causal_diagonal(problem),
          .group = Divisor::of(static_cast<int>(problem.heads / problem.kv_heads))};
}

void bind_tensors(Operands& operands, const Arguments& arguments) {
  operands.q = strided(arguments.tensors[tensor_q], "q");
  operands.k = strided(arguments.tensors[tensor_k], "k");
  operands.v = strided(arguments.tensors[tensor_v], "v");
  operands.o = strided(arguments.tensors[tensor_o], "o");
}

Config first_feasible(const Family& family, const Task& task, Config given,
                      std::span<const Preference> preferences) {
  if (preferences.empty()) return given;
  const auto& [parameter, values] = preferences.front();
  if (given.contains(parameter)) return first_feasible(family, task, given, preferences.subspan(1));
  Config config;
  for (const std::int64_t value : values) {
    given[parameter] = value;
    config = first_feasible(family, task, given, preferences.subspan(1));
    if (!family.infeasible(task, config)) break;
  }
  return config;
}

std::optional<std::string> older_than_ampere(const DeviceInfo& device) {
  if (device.compute_capability >= 80) return std::nullopt;
  return fmt::format("needs sm_80 or later, not {}", device.id.arch);
}

std::optional<std::string> too_many_registers(int occupancy, int threads, int needed) {
  // Each quarter of a multiprocessor has its own registers, and holds whole warps.
  const auto warps_in_a_quarter = static_cast<int>(ceil_div(occupancy * threads, 4 * 32));
  const int limit = std::min(512 / warps_in_a_quarter / 8 * 8, 255);
  if (needed <= limit) return std::nullopt;
  return fmt::format("needs {} registers a thread; {} blocks of {} threads leave {}", needed,
                     occupancy, threads, limit);
}

}  // namespace fmha
