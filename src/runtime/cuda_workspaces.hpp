// Scratch memory for the kernels of plans.
#pragma once

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "device/cuda/driver.hpp"

namespace fmha::cuda {

/// Launches that cannot overlap in time: those on one stream, outside a capture or within one. A
/// graph can be launched on any stream, so it shares a lane with nothing outside itself.
struct Lane {
  bool is_captured;
  std::uint64_t id;  ///< Of the capture, else of the stream. Unlike handles, ids are never reused.
  Handle captured_stream;

  bool operator<(const Lane& other) const {
    return std::tie(is_captured, id, captured_stream) <
           std::tie(other.is_captured, other.id, other.captured_stream);
  }
};

/// A workspace for each lane. The caller's context must be current, also when the last owner ends.
class Workspaces {
 public:
  /// An application may have a plan for every length, so those of one kind share workspaces of
  /// about the same size. Its kernels must all leave a workspace fit for each other.
  [[nodiscard]] static std::shared_ptr<Workspaces> shared(Handle context, const std::string& kind,
                                                          std::int64_t bytes);

  explicit Workspaces(std::int64_t bytes) : bytes_(bytes) {}

  [[nodiscard]] void* for_stream(Handle stream);

 private:
  void make_ready();

  std::int64_t bytes_;
  std::mutex mutex_;
  std::vector<Owned> spare_;
  std::map<Lane, Owned> taken_;
};

}  // namespace fmha::cuda
