#include "trial/reference_prefetcher.hpp"

#include "device/cpu/host.hpp"

namespace fmha {

void ReferencePrefetcher::start(const Problem& problem) {
  std::packaged_task<ReferenceData(std::stop_token)> task(
      [this, problem](const std::stop_token& stop) {
        if (conditions_.device.kind != DeviceKind::cpu) lower_priority();
        return ReferenceData::compute(problem, conditions_.inputs, stop);
      });
  problem_ = problem;
  reference_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

std::shared_ptr<const ReferenceData> ReferencePrefetcher::take(const Problem& problem) {
  const bool was_prepared = reference_.valid() && problem_ == problem;
  if (!was_prepared) start(problem);
  wait_in_time(reference_, conditions_);
  // Its OpenMP threads end with it, and so cannot spin beside a CPU kernel.
  thread_.join();
  try {
    return std::make_shared<const ReferenceData>(reference_.get());
  } catch (const NoMemory&) {
    // It may fit now that the last one is gone.
    if (was_prepared) return take(problem);
    throw;
  }
}

void ReferencePrefetcher::prepare(const Problem& problem) {
  const auto cases = std::ssize(ReferenceData::case_names(problem, conditions_.inputs));
  const bool fits = cases * ReferenceData::case_bytes(problem) < cpu::available_memory_bytes() / 2;
  if (conditions_.device.kind != DeviceKind::cpu && fits) start(problem);
}

}  // namespace fmha
