// Indices, barriers, exchanges between lanes, and arithmetic.

#include <fmt/core.h>

#include <cfloat>
#include <cmath>

#include "ops/fp8_rounding.hpp"
#include "ops/rounding.hpp"
#include "tests/emulator/cuda/state.hpp"

namespace emulator = fmha::emulator;
using namespace emulator::cuda;

namespace {

float flush_to_zero(float value) {
  return std::abs(value) < FLT_MIN ? std::copysign(0.0F, value) : value;
}

u32 narrow(float value, bool bf16) {
  if (std::isnan(value)) return 0x7fff;
  if (!bf16 && std::abs(value) >= 65520.0F) return value < 0 ? 0xfc00 : 0x7c00;
  return fmha::reference::narrow(value, bf16 ? fmha::DType::bf16 : fmha::DType::fp16);
}

struct Arrival {
  int id;
  int threads;
  const std::uint64_t* phase = nullptr;  ///< The barrier's, with its value before the arrival.
  std::uint64_t joined = 0;
};

/// A named barrier counts whole warps.
Arrival arrive(const char* instruction, int id, int threads) {
  if (id < 1 || id > 15 || threads <= 0 || threads % warp_lanes != 0) {
    throw emulator::Fault(fmt::format("{} {} cannot count {} threads", instruction, id, threads));
  }
  return emulator::collective(instruction, Arrival{id, threads}, [](auto lanes) {
    NamedBarrier& barrier = block_state().named_barriers[lanes[0].id];
    if (barrier.arrived == 0) barrier.expected = lanes[0].threads;
    for (int lane = 0; lane < warp_lanes; ++lane) {
      Arrival& arrival = lanes[lane];
      if (arrival.id != lanes[0].id || arrival.threads != barrier.expected) {
        throw emulator::Fault(fmt::format("barrier {} for {} threads meets barrier {} for {}",
                                          arrival.id, arrival.threads, lanes[0].id,
                                          barrier.expected));
      }
      arrival.phase = &barrier.phase;
      arrival.joined = barrier.phase;
    }
    barrier.arrived += warp_lanes;
    if (barrier.arrived == barrier.expected) barrier = {.phase = barrier.phase + 1};
  });
}

}  // namespace

u32 emulator::cuda::pack(float low, float high, bool bf16) {
  return narrow(low, bf16) | narrow(high, bf16) << 16;
}

namespace ptx {

int thread_index() { return emulator::this_thread().index; }
int block_index() { return static_cast<int>(emulator::this_thread().block.index); }
int block_count() { return static_cast<int>(emulator::this_thread().block.launch.blocks); }
u32 shared_base() { return emulator::this_thread().block.launch.shared_base; }

void sync_block() { emulator::sync_block(); }
void sync_warp() {
  emulator::collective("bar.warp.sync", 0, [](auto) {});
}

void named_barrier_arrive(int id, int threads) { arrive("bar.arrive", id, threads); }
void named_barrier_sync(int id, int threads) {
  const Arrival arrival = arrive("bar.sync", id, threads);
  if (*arrival.phase == arrival.joined) emulator::wait_for_change(*arrival.phase, "barrier", id);
}

bool elect_one() {
  emulator::collective("elect.sync", 0, [](auto) {});
  return thread_index() % warp_lanes == 0;
}

int warp_uniform(int value) {
  return emulator::collective("shfl.sync.idx", value, [](auto lanes) {
    for (int lane = 1; lane < warp_lanes; ++lane) lanes[lane] = lanes[0];
  });
}

float shuffle_xor(float value, int lanes) {
  struct Shuffle {
    float given;
    int mask;
    float taken = 0;
  };
  const auto exchange = [](auto all) {
    for (int lane = 0; lane < warp_lanes; ++lane) {
      all[lane].taken = all[(lane ^ all[lane].mask) & (warp_lanes - 1)].given;
    }
  };
  return emulator::collective("shfl.sync.bfly", Shuffle{value, lanes}, exchange).taken;
}

int shuffle(int value, int from_lane) {
  struct Shuffle {
    int given;
    int from;
    int taken = 0;
  };
  const auto exchange = [](auto all) {
    for (int lane = 0; lane < warp_lanes; ++lane) {
      all[lane].taken = all[all[lane].from & (warp_lanes - 1)].given;
    }
  };
  return emulator::collective("shfl.sync.idx", Shuffle{value, from_lane}, exchange).taken;
}

int warp_sum(int value) {
  return emulator::collective("redux.sync.add", value, [](auto lanes) {
    for (int lane = 1; lane < warp_lanes; ++lane) lanes[0] += lanes[lane];
    for (int lane = 1; lane < warp_lanes; ++lane) lanes[lane] = lanes[0];
  });
}

u32 warp_or(u32 bits) {
  return emulator::collective("redux.sync.or", bits, [](auto lanes) {
    for (int lane = 1; lane < warp_lanes; ++lane) lanes[0] |= lanes[lane];
    for (int lane = 1; lane < warp_lanes; ++lane) lanes[lane] = lanes[0];
  });
}

bool any_lane(bool condition) {
  return emulator::collective("vote.sync.any", condition, [](auto lanes) {
    bool any = false;
    for (int lane = 0; lane < warp_lanes; ++lane) any |= lanes[lane];
    for (int lane = 0; lane < warp_lanes; ++lane) lanes[lane] = any;
  });
}

u32 pack_fp8(const float (&four)[4]) {
  u32 word = 0;
  for (int i = 0; i < 4; ++i) word |= u32{fmha::reference::narrow_fp8(four[i])} << 8 * i;
  return word;
}

float exp2(float x) { return flush_to_zero(std::exp2(x)); }
float log2(float x) { return std::log2(flush_to_zero(x)); }
float reciprocal(float x) { return flush_to_zero(1.0F / flush_to_zero(x)); }

}  // namespace ptx
