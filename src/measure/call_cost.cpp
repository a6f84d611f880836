// What a call costs its caller.

#include "measure/measurer.hpp"
#include "measure/statistics.hpp"

namespace fmha {
namespace {

template <typename Work>
double host_time_us(const Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return 1e6 * since(start).count();
}

}  // namespace

CallCost Measurer::call_cost(const std::function<std::unique_ptr<Kernel>()>& load, int calls,
                             bool is_checked) {
  DeviceCase& on_device = timed_case();
  const std::vector<TensorSpec> specs = tensors_of(problem_);
  std::optional<LoadedKernel> loaded;
  const auto call = [&](std::span<const TensorView> tensors) {
    launch(*loaded, tensors);
    loaded->kernel->deliver(nullptr);
    device_.synchronize();
  };
  const auto call_allocating = [&] {
    std::vector<TensorView> tensors(on_device.views().begin(), on_device.views().end());
    std::vector<Buffer> fresh;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      if (specs[i].role != Role::output) continue;
      tensors[i].data = fresh.emplace_back(device_.allocate(specs[i].bytes())).get();
    }
    call(tensors);
  };
  const auto paced_us = [&](const auto& work) {
    double time_us = 0;
    rotation_.before_batch();
    run([&] { time_us = host_time_us(work); });
    return time_us;
  };

  CallCost cost;
  cost.first_call_us = paced_us([&] {
    loaded.emplace(device_, load());
    call(on_device.views());
  });
  std::vector<double> preallocated_us(calls);
  std::vector<double> allocating_us(calls);
  for (double& time_us : preallocated_us) time_us = paced_us([&] { call(on_device.views()); });
  for (double& time_us : allocating_us) time_us = paced_us(call_allocating);
  then_reset(*loaded, on_device, [&] {
    if (is_checked) on_device.check(on_device.views());
  });
  cost.end_to_end_us = median(preallocated_us);
  cost.allocating_us = median(allocating_us);
  cost.tensor_map_hits = loaded->kernel->tensor_map_counts().hits;
  cost.tensor_map_misses = loaded->kernel->tensor_map_counts().misses;
  return cost;
}

}  // namespace fmha
