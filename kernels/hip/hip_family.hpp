#pragma once

#include "common/plan.cuh"
#include "kernels/shipped_family.hpp"

namespace fmha {

/// What hip/wmma and hip/mfma have in common: all but their targets and their parameters. Both have
/// tile_m, tile_n and occupancy, which counts the waves on a SIMD.
class HipFamily : public ShippedFamily {
 public:
  /// An architecture, and what its waves share.
  struct Target {
    std::string_view arch;
    int registers;      ///< Vector registers of a SIMD's lane.
    int register_step;  ///< A wave gets a multiple of this.
    int lds_kib;        ///< Of four SIMDs: a compute unit on CDNA, a pair of them on RDNA.
    int lds_step = 1024;
  };

  HipFamily(std::string name, std::span<const Target> targets, std::vector<Range> parameters);

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const final;
  [[nodiscard]] std::optional<std::string> does_not_fit(const Task& task,
                                                        const Config& config) const override;
  [[nodiscard]] std::optional<Program> program(const Task& task, const Config& config) const final;
  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view image) const final;

 protected:
  [[nodiscard]] virtual amd::Plan plan_of(const Problem& problem, const Config& config) const = 0;

  /// The tallest tile, from `shortest` to `tallest`, that leaves no compute unit without a block.
  [[nodiscard]] static std::int64_t default_tile_m(const Task& task, int shortest, int tallest);

 private:
  [[nodiscard]] const Target* target_of(const DeviceInfo& device) const;

  std::span<const Target> targets_;
};

}  // namespace fmha
