#include "trial/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

namespace fmha {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

std::string minutes_and_seconds(Seconds time) {
  const auto seconds = static_cast<long long>(time.count());
  return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

}  // namespace

Progress::~Progress() {
  if (columns_ > 0) out_ << erase_line << std::flush;
}

Progress::Charge::~Charge() {
  const std::lock_guard lock(progress.mutex_);
  progress.spent_.at(static_cast<std::size_t>(phase)) += since(start);
}

void Progress::say(std::string_view line) {
  const std::lock_guard lock(mutex_);
  out_ << fmt::format("{}{}\n", columns_ > 0 ? erase_line : "", line);
  draw();
}

void Progress::expect(int shapes, double work) {
  const std::lock_guard lock(mutex_);
  shapes_ += shapes;
  work_ += work;
  draw();
}

void Progress::advance(double work) {
  const std::lock_guard lock(mutex_);
  work_done_ += work;
  draw();
}

void Progress::finish_shape(std::string_view line) {
  const std::lock_guard lock(mutex_);
  say(fmt::format("[{}/{}] {}", ++shapes_done_, shapes_, line));
}

void Progress::draw() {
  if (columns_ == 0 || work_ == 0 || shapes_done_ == shapes_) return;
  constexpr int width = 30;
  const double share = std::min(work_done_ / work_, 1.0);
  const auto filled = static_cast<std::size_t>(share * width);
  std::string bar = fmt::format("[{:<{}}] {:3.0f}%  {}/{} shapes", std::string(filled, '#'), width,
                                100 * share, shapes_done_, shapes_);
  if (share > 0) bar += "  " + minutes_and_seconds(since(start_) * (1 / share - 1)) + " left";
  out_ << fmt::format("{}{}", erase_line, bar.substr(0, columns_ - 1)) << std::flush;
}

std::string Progress::breakdown() const {
  return fmt::format(
      "Took {:.1f} s: {:.1f} s waiting for the reference, {:.1f} s for the compiler, {:.1f} s "
      "verifying, {:.2f} s selecting, {:.2f} s measuring the winners",
      since(start_).count(), spent_[0].count(), spent_[1].count(), spent_[2].count(),
      spent_[3].count(), spent_[4].count());
}

}  // namespace fmha
