#include "measure/pacer.hpp"

#include <thread>

namespace fmha {

using namespace std::chrono_literals;

Pacer::Pacer(DeviceKind kind, LoadMode load)
    : rests_(load == LoadMode::burst && kind != DeviceKind::cpu),
      warm_up_time_(load == LoadMode::burst ? 5ms : 400ms),
      cool_down_time_(load == LoadMode::burst ? 500ms : 50ms),
      sample_time_(load == LoadMode::burst ? 0ms : 40ms) {}

void Pacer::run(const std::function<void()>& work) {
  if (since(last_end_) > cool_down_time_) worked_ = {};
  if (rests_)
    std::this_thread::sleep_for(std::min(last_work_, cool_down_time_ / 2) - since(last_end_));
  const Clock::time_point start = Clock::now();
  work();
  last_end_ = Clock::now();
  last_work_ = last_end_ - start;
  worked_ += last_work_;
}

bool Pacer::is_warm() const {
  return worked_ >= warm_up_time_ && since(last_end_) <= cool_down_time_;
}

}  // namespace fmha
