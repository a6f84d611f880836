#pragma once

#include <optional>

#include "device/device_info.hpp"
#include "measure/race.hpp"
#include "worker/reference_data.hpp"

namespace fmha {

/// What holds for every measurement that a run makes on one device.
struct Conditions {
  DeviceInfo device;
  Origin origin = Origin::tune;
  CacheMode cache = CacheMode::warm;
  LoadMode load = LoadMode::burst;
  InputSource inputs;
  std::optional<double> peak_tflops;
  std::optional<Seconds> timeout;             ///< For one run of a kernel. Absent: by its work.
  std::optional<Clock::time_point> deadline;  ///< The end of the budget.
  bool has_python = false;                    ///< Whether some kernel is Python's.

  [[nodiscard]] bool is_late() const { return deadline && Clock::now() >= *deadline; }

  /// `peak`, with `peak_tflops` in the place of its own if that is given.
  [[nodiscard]] std::optional<Peak> with_given_peak(const std::optional<Peak>& peak) const {
    if (!peak_tflops) return peak;
    return Peak{*peak_tflops, PeakSource::given, peak ? peak->gbps : std::nullopt};
  }
};

/// Plain sampling: so many untimed calls, then so many samples.
struct FixedSampling {
  Rounds warmup{5, 5};
  Rounds repeat{20, 20};
};

/// The deadline has passed. Thrown from wherever the run was waiting.
class OutOfTime : public std::exception {};

/// Waits for a future, but not past the deadline.
template <typename Future>
void wait_in_time(const Future& future, const Conditions& conditions) {
  if (!conditions.deadline) return future.wait();
  future.wait_until(*conditions.deadline);
  if (conditions.is_late()) throw OutOfTime();
}

}  // namespace fmha
