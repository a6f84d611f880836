#pragma once

#include <initializer_list>

#include "device/family.hpp"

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

 protected:
  /// The first key of the problem that none of these kernels supports.
  [[nodiscard]] static std::optional<std::string> unsupported_key(const Problem& problem);

  /// Why a parameter's value is not one of `step`, 2 · `step`, … from `least` to `most`.
  struct Range {
    const char* parameter;
    int least;
    int most;
    int step = 1;
  };
  [[nodiscard]] static std::optional<std::string> out_of_range(const Config& config,
                                                               std::initializer_list<Range> ranges);

  /// The most shared memory that each of `blocks` resident blocks can have.
  [[nodiscard]] static std::int64_t shared_bytes_each(const DeviceInfo& device,
                                                      std::int64_t blocks);
  [[nodiscard]] static std::optional<std::string> too_much_shared(const DeviceInfo& device,
                                                                  std::int64_t blocks,
                                                                  std::int64_t bytes);

  /// Defines HEAD_DIM, BF16, CAUSAL and each of `definitions`.
  [[nodiscard]] Program make_program(const Task& task, Config definitions) const;

 private:
  std::string folder_;
  std::vector<SourceFile> sources_;
  std::string source_hash_;
};

/// The softmax scale, for exponentials to base 2.
[[nodiscard]] float scale_log2(const Problem& problem);

/// Under a causal mask, query i sees the keys up to i + diagonal.
[[nodiscard]] int causal_diagonal(const Problem& problem);

}  // namespace fmha
