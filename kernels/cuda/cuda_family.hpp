#pragma once

#include "device/family.hpp"
#include "kernels/parameters.hpp"

namespace fmha {

/// What the CUDA attention families have in common. Each is compiled by NVRTC from
/// `<folder>/kernel.cu`, with its parameters as upper-case definitions.
class CudaFamily : public Family {
 public:
  explicit CudaFamily(std::string folder);

  [[nodiscard]] std::string name() const override { return "cuda/" + folder_; }
  [[nodiscard]] DeviceKind device_kind() const override { return DeviceKind::cuda; }
  [[nodiscard]] std::string source_hash() const override { return source_hash_; }
  [[nodiscard]] std::string compiler() const override;
  [[nodiscard]] std::optional<Config> carry_over(const Task& task, const Problem& tuned,
                                                 const Config& config) const override;

 protected:
  /// A config, less the parameters whose defaults suit other sizes better than a tuned value would.
  [[nodiscard]] virtual Config for_other_sizes(const Config& config) const { return config; }

  /// The first key of the problem that none of these kernels supports.
  [[nodiscard]] static std::optional<std::string> unsupported_key(const Problem& problem);

  /// The most shared memory that each of `blocks` resident blocks can have.
  [[nodiscard]] static std::int64_t shared_bytes_each(const DeviceInfo& device,
                                                      std::int64_t blocks);
  [[nodiscard]] static std::optional<std::string> too_much_shared(const DeviceInfo& device,
                                                                  std::int64_t blocks,
                                                                  std::int64_t bytes);

  /// Defines BF16, the macros of common/switches.cuh, and each of `definitions`.
  [[nodiscard]] Program make_program(const Task& task, Config definitions) const;

 private:
  std::string folder_;
  std::vector<SourceFile> sources_;
  std::string source_hash_;
};

}  // namespace fmha
