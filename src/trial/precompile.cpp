#include "trial/precompile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "device/cpu/host.hpp"
#include "measure/guarded.hpp"

namespace fmha {

void Precompiler::add(const Candidates& candidates) {
  for (const Candidate* candidate : candidates) {
    if (!candidate->is_pending || !candidate->family->compiles_when_called()) continue;
    jobs_.push_back(load_request(*candidate, ""));
    largest_bytes_ = std::max(
        largest_bytes_, GuardedTensors::bytes_for(tensors_of(candidate->result.shape.problem)));
  }
}

int Precompiler::processes() const {
  // PyTorch with a context on the GPU; the tensors, their stand-ins, and some temporaries.
  constexpr std::int64_t pytorch_bytes = std::int64_t{2} << 30;
  const std::int64_t fitting =
      std::min(conditions_.device.memory_bytes / (pytorch_bytes + 4 * largest_bytes_),
               cpu::available_memory_bytes() / pytorch_bytes);
  return static_cast<int>(
      std::min<std::int64_t>({cpu::usable_threads(), fitting, std::ssize(jobs_)}));
}

void Precompiler::run(Progress& progress) const {
  const int count = processes();
  if (count < 2) return;
  progress.say(fmt::format("Making the first call of {} Python configs in {} processes",
                           jobs_.size(), count));
  const DeviceInfo& device = conditions_.device;
  const auto is_late = [&] { return conditions_.is_late(); };
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    WorkerClient client("compiler", true);
    std::set<std::string> imported;
    for (std::size_t i = next++; i < jobs_.size() && !is_late(); i = next++) {
      const request::Precompile job{device.kind, device.index, device.id.units, jobs_[i]};
      if (!client.is_running()) imported.clear();
      const bool is_first = imported.insert(job.load.file.path).second;
      // Importing PyTorch is no part of a kernel's time limit.
      if (is_first && conditions_.timeout) {
        std::ignore = client.ask(request::DescribeFile{job.load.file}, python_start, -1, is_late);
      }
      std::ignore = client.ask(job, conditions_.timeout.value_or(python_start), -1, is_late);
    }
  };
  progress.during(Phase::compiler, [&] {
    std::vector<std::future<void>> threads(count);
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
  });
}

}  // namespace fmha
