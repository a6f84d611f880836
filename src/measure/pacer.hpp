#pragma once

#include "device/device.hpp"
#include "measure/clock.hpp"

namespace fmha {

/// Keeps a device under the load that its samples are meant to show. A GPU at work reaches its
/// power cap within a fraction of a second, and slows by a sixth. So in bursts it rests as long as
/// it works, and under sustained load it is brought to the cap first and kept there.
class Pacer {
 public:
  Pacer(DeviceKind kind, LoadMode load);

  /// Runs work on the device, after any rest that is due. The work must be over when it returns.
  void run(const std::function<void()>& work);

  /// Whether the device has lately been at work long enough for its clocks to have settled.
  [[nodiscard]] bool is_warm() const;

  /// How long one sample keeps the device at work, at the least.
  [[nodiscard]] Seconds sample_time() const { return sample_time_; }

 private:
  bool rests_;
  Seconds warm_up_time_;
  Seconds cool_down_time_;
  Seconds sample_time_;

  Seconds worked_{};
  Seconds last_work_{};
  Clock::time_point last_end_;
};

}  // namespace fmha
