// What a running thread can ask of the scheduler.

#include <fmt/core.h>

#include <cstring>

#include "tests/emulator/fibers.hpp"

namespace fmha::emulator {
namespace {

// Stands in for a GPU's special registers: kernels pass no context to their instructions.
thread_local Fiber* running = nullptr;

}  // namespace

void resume(Fiber& fiber) {
  running = &fiber;
  fiber.context = std::move(fiber.context).resume();
}

Thread& this_thread() { return running->thread; }
VendorState& launch_state() { return running->block.agenda.state; }

Block& cluster_block(int rank) {
  const int blocks = running->thread.block.launch.cluster;
  const bool exists = blocks > 1 && rank >= 0 && rank < blocks;
  ResidentBlock* const peer = exists ? running->block.agenda.slots[rank] : nullptr;
  if (peer == nullptr || peer->alive == 0) {
    throw Fault(fmt::format("block {} of a cluster of {} is not running", rank, blocks));
  }
  return peer->block;
}

void wait_for_change(const std::uint64_t& counter, const char* what, std::int64_t which) {
  Fiber& self = *running;
  self.counter = &counter;
  self.seen = counter;
  self.what = what;
  self.which = which;
  self.scheduler = std::move(self.scheduler).resume();
  self.counter = nullptr;
}

void sync_block() {
  ResidentBlock& block = running->block;
  ++block.at_barrier;
  block.open_barrier_if_complete();
  if (block.at_barrier > 0) wait_for_change(block.barriers_passed, "barrier", 0);
}

void meet(const char* instruction, void* operands, void (*execute)(std::span<void* const>)) {
  Warp& warp = running->warp;
  if (warp.arrived == 0) warp.instruction = instruction;
  if (warp.instruction != instruction && std::strcmp(warp.instruction, instruction) != 0) {
    throw Fault(fmt::format("the warp has diverged: this lane is at {}, others at {}", instruction,
                            warp.instruction));
  }
  warp.operands[running->lane] = operands;
  if (++warp.arrived < warp.lanes.size()) return wait_for_change(warp.meetings, instruction, -1);
  execute(warp.operands);
  warp.arrived = 0;
  ++warp.meetings;
}

void defer(std::function<void()> work) {
  running->block.agenda.deferred.push_back(std::move(work));
}

void give_way() {
  std::uint64_t turns = 0;
  defer([&turns] { ++turns; });
  wait_for_change(turns, "its turn", -1);
}

void poll() {
  constexpr int polls_in_a_turn = 64;
  constexpr int most_polls = 1 << 16;
  if (++running->polls % polls_in_a_turn != 0) return;
  if (running->polls == most_polls) throw Fault("deadlock: it spins, and no other thread can move");
  Agenda& agenda = running->block.agenda;
  agenda.has_spinners = true;
  wait_for_change(agenda.idle_rounds, "memory to change", -1);
}

}  // namespace fmha::emulator
