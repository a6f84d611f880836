#pragma once

// The scheduler's own view of threads, warps and blocks, which lanes.cpp and scheduler.cpp share.

#include <boost/context/fiber.hpp>
#include <deque>
#include <string>

#include "tests/emulator/lanes.hpp"

namespace fmha::emulator {

struct Warp;
struct ResidentBlock;

struct Fiber {
  Thread thread;
  ResidentBlock& block;
  Warp& warp;
  int lane;

  // While it is suspended: the counter whose change it waits for, and a name for that.
  const std::uint64_t* counter = nullptr;
  std::uint64_t seen = 0;
  const char* what = "";
  std::int64_t which = 0;

  int polls = 0;
  boost::context::fiber scheduler;
  boost::context::fiber context;  ///< Empty once the thread has ended.

  [[nodiscard]] bool can_run() const { return context && (counter == nullptr || *counter != seen); }
};

struct Warp {
  std::vector<Fiber*> lanes;

  // The collective instruction that lanes are gathering for.
  std::vector<void*> operands;
  const char* instruction = nullptr;
  std::size_t arrived = 0;
  std::uint64_t meetings = 0;
};

/// What all resident blocks share.
struct Agenda {
  std::vector<std::function<void()>> deferred;
  std::vector<ResidentBlock*> slots;  ///< Null where no block is resident.
  std::uint64_t idle_rounds = 0;      ///< Spinning threads wait for this.
  bool has_spinners = false;
  VendorState state;
  std::string fault;  ///< Exceptions cannot leave a fiber.
};

struct ResidentBlock {
  Block block;
  Agenda& agenda;
  int alive;
  int at_barrier = 0;
  std::uint64_t barriers_passed = 0;
  std::deque<Warp> warps;
  std::deque<Fiber> fibers;

  void open_barrier_if_complete() {
    if (at_barrier < alive) return;
    at_barrier = 0;
    ++barriers_passed;
  }
};

/// Runs the fiber until it waits or ends.
void resume(Fiber& fiber);

}  // namespace fmha::emulator
