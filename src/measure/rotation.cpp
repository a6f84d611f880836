#include "measure/rotation.hpp"

#include <algorithm>
#include <limits>

namespace fmha {
namespace {

std::int64_t sweep_bytes(const DeviceInfo& device) {
  return ceil_div(3 * device.cache_bytes, 8) * 8;
}

std::int64_t copies_for(const Task& task) {
  constexpr std::int64_t most_copies = 512;
  const std::int64_t wanted = ceil_div(sweep_bytes(task.device), bytes_of(task.problem));
  const std::int64_t affordable =
      task.device.memory_bytes / 4 / GuardedTensors::bytes_for(tensors_of(task.problem));
  return std::max<std::int64_t>(std::min({wanted, affordable, most_copies}), 1);
}

}  // namespace

Rotation::Rotation(Device& device, const Problem& problem, CacheMode cache, GuardedTensors& tensors)
    : device_(&device), most_calls_(std::numeric_limits<int>::max()) {
  const std::int64_t bytes = sweep_bytes(device.info());
  if (cache == CacheMode::cold) {
    const std::int64_t copies = copies_for({problem, device.info()});
    sets_ = tensors.replicate(copies);
    if (copies * bytes_of(problem) < bytes) most_calls_ = static_cast<int>(copies);
    // Pages that were never written all share one physical page, and would evict nothing.
    sweep_ = device.allocate(bytes);
    device.fill(sweep_.get(), poison_byte, bytes);
  }
  sets_.emplace(sets_.begin(), tensors.views().begin(), tensors.views().end());
}

std::int64_t Rotation::bytes_for(const Task& task, CacheMode cache) {
  if (cache == CacheMode::warm) return 0;
  return copies_for(task) * GuardedTensors::bytes_for(tensors_of(task.problem)) +
         sweep_bytes(task.device);
}

std::span<const TensorView> Rotation::tensors_for(int call) const {
  return sets_[(sets_.size() + call) % sets_.size()];
}

void Rotation::before_batch() const {
  if (sweep_) static_cast<void>(device_->checksum(sweep_.get(), sweep_bytes(device_->info())));
}

}  // namespace fmha
