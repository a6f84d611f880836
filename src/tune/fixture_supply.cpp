#include "tune/fixture_supply.hpp"

#include "device/cpu/host.hpp"

namespace fmha {

void FixtureSupply::start(const Problem& problem) {
  std::packaged_task<Fixture(std::stop_token)> task([this, problem](const std::stop_token& stop) {
    if (conditions_.device.kind != DeviceKind::cpu) lower_priority();
    return Fixture::compute(problem, conditions_.inputs, stop);
  });
  problem_ = problem;
  fixture_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

std::shared_ptr<const Fixture> FixtureSupply::take(const Problem& problem) {
  if (!fixture_.valid() || problem_ != problem) start(problem);
  wait_in_time(fixture_, conditions_);
  // Its OpenMP threads end with it, and so cannot spin beside a CPU kernel.
  thread_.join();
  return std::make_shared<const Fixture>(fixture_.get());
}

void FixtureSupply::prepare(const Problem& problem) {
  const auto cases = std::ssize(Fixture::case_names(conditions_.inputs.has_value()));
  const bool fits = cases * Fixture::case_bytes(problem) < cpu::available_memory_bytes() / 2;
  if (conditions_.device.kind != DeviceKind::cpu && fits) start(problem);
}

}  // namespace fmha
