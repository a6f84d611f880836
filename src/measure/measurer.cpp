#include "measure/measurer.hpp"

#include <algorithm>
#include <cmath>

#include "measure/statistics.hpp"

namespace fmha {
namespace {

/// A pair of events costs a microsecond or two; this keeps that under half a percent.
constexpr double batch_us = 500;
constexpr int most_batch_calls = 128;

template <typename Work>
double host_time_us(const Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return 1e6 * since(start).count();
}

}  // namespace

Measurer::Measurer(Device& device, Problem problem, std::vector<Case> cases, CacheMode cache,
                   LoadMode load)
    : device_(device),
      problem_(std::move(problem)),
      cases_(std::move(cases)),
      device_cases_(upload_cases()),
      rotation_(device, problem_, cache, device_cases_.front().tensors),
      pacer_(device.info().kind, load) {}

std::vector<Measurer::DeviceCase> Measurer::upload_cases() {
  std::vector<DeviceCase> device_cases;
  device_cases.reserve(cases_.size());
  for (const Case& inputs : cases_) {
    device_cases.push_back(
        {{device_, tensors_of(problem_), inputs.tensors}, {device_, problem_, inputs}});
  }
  return device_cases;
}

std::int64_t Measurer::bytes_for(const Task& task, int cases, CacheMode cache) {
  const std::vector<TensorSpec> specs = tensors_of(task.problem);
  std::int64_t on_device = GuardedTensors::bytes_for(specs);
  for (const TensorSpec& spec : specs) {
    if (spec.role == Role::output) on_device += Checker::bytes_for(spec);
  }
  return cases * on_device + Rotation::bytes_for(task, cache);
}

void Measurer::launch(LoadedKernel& loaded, std::span<const TensorView> tensors) {
  loaded.kernel->launch({tensors, loaded.workspace.data(), device_.stream()});
}

void Measurer::run_once(LoadedKernel& loaded, const DeviceCase& on_device) {
  pacer_.run([&] {
    launch(loaded, on_device.tensors.views());
    device_.synchronize();
  });
}

double Measurer::check_and_reset(const LoadedKernel& loaded, DeviceCase& on_device) {
  // Damage is looked for even after a wrong output, and outranks it: the next kernel must not be
  // blamed for the inputs that this one changed.
  const auto reset = [&] {
    if (const auto damage = on_device.tensors.reset_and_find_damage()) throw StrayWrite(*damage);
    if (loaded.workspace.is_damaged()) throw StrayWrite("wrote outside its workspace");
  };
  double max_error = 0;
  try {
    max_error = on_device.checker.check(on_device.tensors.views());
  } catch (const WrongResult&) {
    reset();
    throw;
  }
  reset();
  return max_error;
}

double Measurer::verify(LoadedKernel& loaded) {
  // The timed case goes last, which leaves the caches as the first sample should find them.
  double max_error = 0;
  for (auto on_device = device_cases_.rbegin(); on_device != device_cases_.rend(); ++on_device) {
    run_once(loaded, *on_device);
    max_error = check_and_reset(loaded, *on_device);
  }
  return max_error;
}

void Measurer::adopt_witness(LoadedKernel& loaded) {
  for (DeviceCase& on_device : device_cases_) {
    run_once(loaded, on_device);
    on_device.checker.adopt_witness(on_device.tensors.views());
    check_and_reset(loaded, on_device);
  }
}

void Measurer::forget_witness() {
  for (DeviceCase& on_device : device_cases_) on_device.checker.forget_witness();
}

void Measurer::record(LoadedKernel& loaded, int calls) {
  loaded.calls = calls;
  loaded.batch = device_.record(
      [this, &loaded](int call) { launch(loaded, rotation_.tensors_for(call)); }, calls);
}

double Measurer::run_batch_us(LoadedKernel& loaded) {
  double time_us = 0;
  pacer_.run([&] {
    rotation_.before_batch();
    time_us = loaded.batch->run_us();
  });
  return time_us / loaded.calls;
}

double Measurer::sample_us(LoadedKernel& loaded) {
  std::vector<double> times_us;
  const bool was_warm = pacer_.is_warm();
  if (!loaded.batch) {
    record(loaded, 1);
    const double single_us = run_batch_us(loaded);
    const double wanted = std::min<double>(std::ceil(batch_us / single_us), most_batch_calls);
    const int calls = std::min(static_cast<int>(wanted), rotation_.most_calls());
    if (calls > 1) record(loaded, calls);
    // A slow kernel's trial run is as good a sample as any.
    if (calls == 1 && was_warm) times_us.push_back(single_us);
  }
  while (!pacer_.is_warm()) run_batch_us(loaded);
  const Clock::time_point start = Clock::now();
  while (times_us.empty() || since(start) < pacer_.sample_time()) {
    times_us.push_back(run_batch_us(loaded));
  }
  check_and_reset(loaded, device_cases_.front());
  return summarize(times_us).avg_us;
}

void Measurer::warm_up(LoadedKernel& loaded) {
  run_once(loaded, device_cases_.front());
  check_and_reset(loaded, device_cases_.front());
}

std::vector<std::string> Measurer::outputs(LoadedKernel& loaded) {
  DeviceCase& on_device = device_cases_.front();
  run_once(loaded, on_device);
  const std::vector<TensorSpec> specs = tensors_of(problem_);
  std::vector<std::string> bytes(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].role != Role::output) continue;
    bytes[i].resize(specs[i].bytes());
    device_.copy(bytes[i].data(), on_device.tensors.views()[i].data, specs[i].bytes());
  }
  check_and_reset(loaded, on_device);
  return bytes;
}

CallCost Measurer::call_cost(const std::function<std::unique_ptr<Kernel>()>& load, int calls) {
  DeviceCase& on_device = device_cases_.front();
  const std::vector<TensorSpec> specs = tensors_of(problem_);
  std::optional<LoadedKernel> loaded;
  const auto call = [&](std::span<const TensorView> tensors) {
    launch(*loaded, tensors);
    device_.synchronize();
  };
  const auto call_allocating = [&] {
    std::vector<TensorView> tensors(on_device.tensors.views().begin(),
                                    on_device.tensors.views().end());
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
    pacer_.run([&] { time_us = host_time_us(work); });
    return time_us;
  };

  CallCost cost;
  cost.first_call_us = paced_us([&] {
    loaded.emplace(device_, load());
    call(on_device.tensors.views());
  });
  std::vector<double> preallocated_us(calls);
  std::vector<double> allocating_us(calls);
  for (double& time_us : preallocated_us)
    time_us = paced_us([&] { call(on_device.tensors.views()); });
  for (double& time_us : allocating_us) time_us = paced_us(call_allocating);
  check_and_reset(*loaded, on_device);
  cost.end_to_end_us = median(preallocated_us);
  cost.allocating_us = median(allocating_us);
  cost.tensor_map_hits = loaded->kernel->tensor_map_counts().hits;
  cost.tensor_map_misses = loaded->kernel->tensor_map_counts().misses;
  return cost;
}

}  // namespace fmha
