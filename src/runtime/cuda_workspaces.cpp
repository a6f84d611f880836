#include "runtime/cuda_workspaces.hpp"

#include <bit>

#include "runtime/cuda_guest.hpp"

namespace fmha::cuda {
namespace {

Lane lane_of(Handle stream) {
  int status = 0;
  std::uint64_t id = 0;
  check(guest().capture_info(stream, &status, &id, nullptr, nullptr, nullptr),
        "asking about the stream");
  if (status != 0) return {true, id, stream};
  check(guest().stream_id(stream, &id), "asking about the stream");
  return {false, id, nullptr};
}

/// Zeroed on a stream of its own, so that no graph has to zero it at every launch.
Owned zeroed_memory(std::int64_t bytes) {
  constexpr unsigned non_blocking = 1;
  Handle handle = nullptr;
  check(driver().allocate(&handle, bytes), "allocating a workspace on the GPU");
  Owned memory(handle, driver().free);
  check(driver().stream_create(&handle, non_blocking), "creating a stream");
  const Owned stream(handle, driver().stream_destroy);
  check(driver().fill(memory.get(), 0, bytes, stream.get()), "clearing a workspace");
  check(driver().stream_wait(stream.get()), "clearing a workspace");
  return memory;
}

}  // namespace

std::shared_ptr<Workspaces> Workspaces::shared(Handle context, const std::string& kind,
                                               std::int64_t bytes) {
  static std::mutex mutex;
  static std::map<std::tuple<Handle, std::string, std::int64_t>, std::weak_ptr<Workspaces>> known;
  const auto size = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(bytes)));
  const std::lock_guard lock(mutex);
  std::weak_ptr<Workspaces>& entry = known[{context, kind, size}];
  std::shared_ptr<Workspaces> workspaces = entry.lock();
  if (!workspaces) entry = workspaces = std::make_shared<Workspaces>(size);
  workspaces->make_ready();
  return workspaces;
}

void Workspaces::make_ready() {
  // Enough for the usual life of a plan: the default stream, a side stream, and a graph.
  constexpr std::size_t ready_lanes = 3;
  const std::lock_guard lock(mutex_);
  while (spare_.size() < ready_lanes) spare_.push_back(zeroed_memory(bytes_));
}

void* Workspaces::for_stream(Handle stream) {
  const Lane lane = lane_of(stream);
  const std::lock_guard lock(mutex_);
  auto found = taken_.find(lane);
  if (found == taken_.end()) {
    if (spare_.empty()) spare_.push_back(zeroed_memory(bytes_));
    found = taken_.emplace(lane, std::move(spare_.back())).first;
    spare_.pop_back();
  }
  return found->second.get();
}

}  // namespace fmha::cuda
