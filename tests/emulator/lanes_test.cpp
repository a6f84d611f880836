// The emulator's core, with kernels written straight against it.

#include "tests/emulator/lanes.hpp"

#include <gtest/gtest.h>

namespace fmha::emulator {
namespace {

std::string fault_of(const Launch& launch, const std::function<void()>& kernel) {
  try {
    run(launch, kernel);
    return "";
  } catch (const Fault& fault) {
    return fault.what();
  }
}

std::byte& shared_byte(int address) { return *this_thread().block.shared.at(address, 1, 1); }

TEST(Lanes, MeetInWarpsOfAnyWidth) {
  std::vector<int> sums(std::size_t{5} * 128);
  run({.blocks = 5, .threads = 128, .warp_lanes = 64}, [&] {
    const Thread& thread = this_thread();
    sums[thread.block.index * 128 + thread.index] = collective("sum", thread.index, [](auto lanes) {
      int sum = 0;
      for (int lane = 0; lane < lanes.size(); ++lane) sum += lanes[lane];
      for (int lane = 0; lane < lanes.size(); ++lane) lanes[lane] = sum;
    });
  });
  for (std::size_t i = 0; i < sums.size(); ++i) ASSERT_EQ(sums[i], i % 128 < 64 ? 2016 : 6112) << i;
}

TEST(Lanes, ReadPoisonUnlessTheyWaitForTheWriter) {
  for (const bool waits : {true, false}) {
    int poisoned = 0;
    run({.threads = 64, .shared_bytes = 64}, [&] {
      const int index = this_thread().index;
      shared_byte(index) = std::byte{1};
      if (waits) sync_block();
      poisoned += shared_byte(index ^ 32) == std::byte{0xff} ? 1 : 0;
    });
    EXPECT_EQ(poisoned, waits ? 0 : 32);
  }
}

TEST(Lanes, DeadlockSaysWhoWaitsForWhat) {
  EXPECT_EQ(fault_of({.threads = 64},
                     [] {
                       const int index = this_thread().index;
                       if (index < 32) sync_block();
                       if (index >= 40) collective("vote", 0, [](auto) {});
                     }),
            "deadlock in block 0\n  warp 0: lane 0 waits at barrier 0;"
            "\n  warp 1: lane 0 has ended; lane 8 waits at vote;");
}

TEST(Lanes, SpinUntilAnotherBlockAnswersButNotForEver) {
  for (const bool answers : {true, false}) {
    bool flag = false;
    const std::string fault = fault_of({.blocks = 2, .threads = 32}, [&] {
      if (this_thread().block.index == 1) return defer([&] { flag = answers; });
      while (!flag) poll();
    });
    EXPECT_EQ(fault.find("deadlock") == std::string::npos, answers) << fault;
  }
}

TEST(Lanes, MustNotDiverge) {
  const auto kernel = [] {
    collective(this_thread().index == 7 ? "one" : "other", 0, [](auto) {});
  };
  EXPECT_EQ(fault_of({.threads = 32}, kernel),
            "block 0, thread 7: the warp has diverged: this lane is at one, others at other");
}

TEST(Memory, RefusesWhatLiesOutsideOrIsMisaligned) {
  SharedMemory shared(1024, 64);
  EXPECT_NO_THROW(static_cast<void>(shared.at(1072, 16, 16)));
  for (const std::uint32_t address : {1008, 1032, 1088}) {
    EXPECT_THROW(static_cast<void>(shared.at(address, 16, 16)), Fault) << address;
  }
  alignas(8) const char global[32] = {};
  Mapping mapping = map_global(global + 8, 16, Access::read);
  EXPECT_NO_THROW(check_global(global + 16, 8, 8, Access::read));
  EXPECT_THROW(check_global(global + 16, 8, 8, Access::write), Fault);
  for (const int offset : {0, 12, 24}) {
    EXPECT_THROW(check_global(global + offset, 8, 8, Access::read), Fault) << offset;
  }
  mapping.reset();
  EXPECT_THROW(check_global(global + 16, 8, 8, Access::read), Fault);
}

}  // namespace
}  // namespace fmha::emulator
