#pragma once

#include <array>
#include <iosfwd>
#include <mutex>
#include <string>
#include <string_view>

#include "measure/clock.hpp"

namespace fmha {

/// What a run spends its time on. The first two count only the time spent waiting for them.
enum class Phase { reference, compiler, verifying, selecting, winners };

/// Tells a person how a run is going: on a terminal, lines above a bar with the time left;
/// elsewhere, the lines alone. Threads may share one.
class Progress {
 public:
  /// `columns` is the terminal's width, or 0 if `out` is no terminal.
  Progress(std::ostream& out, int columns) : out_(out), columns_(columns) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void say(std::string_view line);

  /// Work may be in any unit, the same for the whole run.
  void expect(int shapes, double work);
  void advance(double work);
  /// Says the line, with the count of shapes in front.
  void finish_shape(std::string_view line);

  /// Runs `work`, and charges its time to the phase.
  template <typename Work>
  auto during(Phase phase, const Work& work) {
    const Charge charge{*this, phase};
    return work();
  }

  /// "Took 41.2 s: 3.1 s waiting for the reference, …"
  [[nodiscard]] std::string breakdown() const;

 private:
  struct Charge {
    Progress& progress;
    Phase phase;
    Clock::time_point start = Clock::now();
    ~Charge();
  };

  void draw();

  std::ostream& out_;
  int columns_;
  std::recursive_mutex mutex_;
  Clock::time_point start_ = Clock::now();
  int shapes_ = 0;
  int shapes_done_ = 0;
  double work_ = 0;
  double work_done_ = 0;
  std::array<Seconds, 5> spent_{};
};

}  // namespace fmha
