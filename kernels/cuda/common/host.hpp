// Host code that the attention families share.
#pragma once

#include <algorithm>

#include "common/operands.cuh"
#include "device/family.hpp"
#include "ops/attention/tensors.hpp"

namespace fmha {

/// Throws InputError if some row of the tensor does not start on a multiple of 16 bytes.
[[nodiscard]] Strided strided(const TensorView& view, const TensorSpec& spec);

[[nodiscard]] inline bool has_fp8_q(const Problem& p) { return p.dtype == DType::fp8; }
[[nodiscard]] inline bool has_fp8_kv(const Problem& p) { return kv_dtype_of(p) == DType::fp8; }

[[nodiscard]] inline std::int64_t width_of(const Problem& p) {
  return std::max(p.head_dim, p.head_dim_v);
}

/// Everything but the tensors.
[[nodiscard]] Rules rules_of(const Problem& problem);

/// Puts a launch's tensors into a kernel's arguments.
class Binder {
 public:
  explicit Binder(const Problem& problem);

  void bind(Rules& rules, const Arguments& arguments) const;
  void bind(Operands& operands, const Arguments& arguments) const;

 private:
  SideTensors side_;
  std::vector<TensorSpec> specs_;
  CallSizes usual_;
};

/// The packed query rows of one KV head.
[[nodiscard]] std::int64_t packed_rows(const Problem& problem);

/// The tiles of packed rows in the whole problem. Each takes a block for each split.
[[nodiscard]] std::int64_t packed_tiles(const Problem& problem, std::int64_t tile_m);

/// The keys that some query sees, in a sequence of full length.
[[nodiscard]] std::int64_t keys_in_use(const Problem& problem);

/// Those, or the window if that is shorter.
[[nodiscard]] std::int64_t keys_in_window(const Problem& problem);

/// Counts heads through the batch, and cuts them into even sections whose K and V stay in L2.
[[nodiscard]] std::int64_t heads_per_cached_section(const Task& task);

/// The registers that a window, a softcap, ragged lengths, ALiBi and FP8 take from a thread's main
/// loop.
[[nodiscard]] int registers_for_features(const Problem& problem);

/// Whether a call's second kernel may start before its first has ended.
[[nodiscard]] bool can_start_early();

/// Why the device cannot run mma.sync and cp.async.
[[nodiscard]] std::optional<std::string> older_than_ampere(const DeviceInfo& device);

/// Why it cannot run TMA and wgmma.
[[nodiscard]] std::optional<std::string> other_than_hopper(const DeviceInfo& device);

/// Why `occupancy` blocks of `threads` threads cannot have `needed` registers a thread.
[[nodiscard]] std::optional<std::string> too_many_registers(int occupancy, int threads, int needed);

/// The same for a kernel that shares its registers out itself, and gives a thread `limit`.
[[nodiscard]] std::optional<std::string> too_many_registers(int occupancy, int threads, int needed,
                                                            int limit);

}  // namespace fmha
