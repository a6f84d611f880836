#pragma once

#include "common/cost.hpp"
#include "kernels/shipped_family.hpp"

namespace fmha {

/// What the CUDA attention families have in common. cuda/NAME is compiled from NAME/kernel.cu.
class CudaFamily : public ShippedFamily {
 public:
  explicit CudaFamily(Description description) : ShippedFamily(std::move(description)) {}

  [[nodiscard]] std::optional<Config> carry_over(const Task& task, const Problem& tuned,
                                                 const Config& config) const override;

 protected:
  /// The keys that every forward family has beside the shared lists.
  static constexpr std::string_view cache_formats =
      "shared_kv dtype=fp16|bf16|fp8 kv_dtype=none|fp8";

  struct HeadDims {
    int qk;
    int v;
  };

  /// A config, less the parameters whose defaults suit other sizes better than a tuned value would.
  [[nodiscard]] virtual Config for_other_sizes(const Config& config) const { return config; }

  /// first_feasible(), with the cheapest of the tiles that fit, if any do.
  [[nodiscard]] Config cheapest_feasible(const Task& task, Config given, const TilesByCost& tiles,
                                         std::span<const Preference> preferences) const;

  /// Why none of these kernels can run a problem of these sizes.
  [[nodiscard]] static std::optional<std::string> bad_sizes(const Problem& problem,
                                                            int rows_log2 = 30,
                                                            HeadDims widest = {256, 256});

  /// Why each of `blocks` resident blocks cannot have so much shared memory.
  [[nodiscard]] static std::optional<std::string> too_much_shared(const DeviceInfo& device,
                                                                  std::int64_t blocks,
                                                                  std::int64_t bytes);

  /// Defines BF16, the macros of common/switches.cuh, and each of `definitions`. Compiles the
  /// kernel.cu of `folder`, if one is given.
  [[nodiscard]] Program make_program(const Task& task, Config definitions,
                                     std::string folder = "") const;
};

}  // namespace fmha
