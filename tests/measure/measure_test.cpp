#include <gmock/gmock.h>

#include <cstring>
#include <random>
#include <set>

#include "device/cpu/cpu_device.hpp"
#include "measure/measurer.hpp"
#include "measure/peak.hpp"
#include "measure/race.hpp"
#include "measure/statistics.hpp"
#include "ops/rounding.hpp"
#include "ops/rules.hpp"
#include "tests/support/host_problem.hpp"

namespace fmha::test {
namespace {

TEST(Statistics, MatchFiguresWorkedOutByHand) {
  EXPECT_EQ(summarize({4, 2, 9, 4, 5, 4, 7, 5}), (Timing{8, 2, 5, 4.5, 9, std::sqrt(32.0 / 7)}));
  EXPECT_EQ(summarize({3}), (Timing{1, 3, 3, 3, 3, 0}));
}

/// Contenders with known times, on a device whose clock falls by `drift` over 200 samples.
struct Track {
  std::vector<double> true_us;
  double noise = 0.002;
  double drift = 0;

  [[nodiscard]] RaceOutcome race_with_seed(unsigned seed) const {
    std::mt19937 random(seed);
    std::normal_distribution<double> error(1, noise);
    int taken = 0;
    return race(true_us.size(), [&](std::size_t contender) {
      return true_us[contender] * error(random) * (1 + drift * std::min(++taken, 200) / 200);
    });
  }
  [[nodiscard]] int wins_of(std::size_t contender) const {
    int wins = 0;
    for (unsigned seed = 0; seed < 200; ++seed) wins += race_with_seed(seed).winner == contender;
    return wins;
  }
};

TEST(Race, FindsAWinnerThatIsOnePercentAheadWhileTheClockFallsByASixth) {
  EXPECT_GE((Track{.true_us = {101, 130, 101.5, 100, 103}, .drift = 0.17}.wins_of(3)), 196);
}

TEST(Race, TheSameConfigEnteredTwiceTiesAndTheFirstWins) {
  EXPECT_GE((Track{.true_us = {120, 100, 100}}.wins_of(1)), 196);
  EXPECT_GE((Track{.true_us = {120, 100, 100}, .drift = 0.17}.wins_of(1)), 196);
}

TEST(Race, DropsThoseClearlyBehindAfterAFewSamples) {
  const RaceOutcome outcome = Track{{100, 150, 100.1}}.race_with_seed(1);
  EXPECT_EQ(outcome.samples[1].size(), 3U);
  EXPECT_GE(outcome.samples[0].size(), 12U);
}

TEST(Race, AContenderThatFailsLateCannotWin) {
  int calls = 0;
  const auto take = [&](std::size_t contender) -> std::optional<double> {
    if (contender == 0 && ++calls > 4) return std::nullopt;
    return 100 + 0.1 * static_cast<double>(contender);
  };
  EXPECT_EQ(race(2, take).winner, 1U);
  EXPECT_EQ(race(2, [](std::size_t) { return std::nullopt; }).winner, std::nullopt);
}

/// Writes given values.
struct Replay : Kernel {
  explicit Replay(std::vector<float> given) : values(std::move(given)) {}
  void launch(const Arguments& arguments) override {
    auto* const output = static_cast<std::uint16_t*>(arguments.tensors[tensor_o].data);
    for (std::size_t i = 0; i < values.size(); ++i) {
      output[i] = reference::narrow(values[i], DType::fp16);
    }
  }
  std::vector<float> values;
};

/// Computes attention, and notes which copy of Q it was handed.
struct Honest : Kernel {
  explicit Honest(const Problem& problem) : host(problem) {}
  void launch(const Arguments& arguments) override {
    queries.push_back(arguments.tensors[tensor_q].data);
    for (const AttentionTensor tensor : {tensor_q, tensor_k, tensor_v}) {
      std::memcpy(host.elements(tensor), arguments.tensors[tensor].data,
                  host.specs()[tensor].bytes());
    }
    Replay(host.answer().values).launch(arguments);
  }
  HostProblem host;
  std::vector<const void*> queries;
};

struct Bed : testing::Test {
  std::unique_ptr<Device> device = open_cpu_device();
  HostProblem host{{.heads = 1, .seqlen_q = 8, .head_dim = 16}, Pattern::normal};
  Answer right = host.answer();
  Answer known = right;

  Measurer make(CacheMode cache = CacheMode::warm) {
    const Case inputs{"normal",
                      {host.tensors().begin(), host.tensors().end()},
                      {{known.values.data(), known.tolerance.data()}}};
    return {*device, host.problem(), {inputs}, cache, LoadMode::burst};
  }
  LoadedKernel kernel(float error_in_row_5 = 0) {
    std::vector<float> values = right.values;
    values[5 * 16] += error_in_row_5;
    return {*device, std::make_unique<Replay>(values)};
  }
};

TEST_F(Bed, AWitnessExposesAnErrorInARowThatTheReferenceLeftOut) {
  known.tolerance[5] = INFINITY;
  Measurer measurer = make();
  LoadedKernel good = kernel();
  LoadedKernel bad = kernel(0.5F);
  EXPECT_NO_THROW(measurer.verify(bad));
  measurer.adopt_witness(good);
  EXPECT_THROW(measurer.verify(bad), WrongResult);
  EXPECT_NO_THROW(measurer.verify(good));
}

TEST_F(Bed, AWrongWitnessIsBlamedAndNotTheRightKernel) {
  known.tolerance[5] = INFINITY;
  Measurer measurer = make();
  LoadedKernel good = kernel();
  LoadedKernel bad = kernel(0.5F);
  measurer.adopt_witness(bad);
  EXPECT_THROW(measurer.verify(good), WrongWitness);
}

TEST(Checker, AWitnessCoversTheLogSumExpWhoseRowsLieInAnotherOrder) {
  const HostProblem host(
      {.heads = 2, .seqlen_q = 3, .head_dim = 8, .layout = Layout::bshd, .lse = true},
      Pattern::normal);
  std::vector<Answer> right = host.answers();
  std::vector<Answer> known = right;
  // The first head's second query.
  known[0].tolerance[2] = known[1].tolerance[1] = INFINITY;
  Case inputs{"given", {host.tensors().begin(), host.tensors().end()}};
  for (Answer& one : known) inputs.expected.push_back({one.values.data(), one.tolerance.data()});
  std::ranges::transform(right[0].values, host.elements(tensor_o),
                         [](float value) { return reference::narrow(value, DType::fp16); });
  const std::vector<TensorView> views{
      {}, {}, {}, {host.elements(tensor_o)}, {right[1].values.data()}};

  const auto device = open_cpu_device();
  Checker checker(*device, host.problem(), inputs);
  checker.adopt_witness(views);
  EXPECT_NO_THROW(checker.check(views));
  right[1].values[1] += 0.1F;
  EXPECT_THROW(checker.check(views), WrongResult);
}

TEST(Checker, AsksTheReferenceForTheRowOfTheOutputAtFault) {
  // As a backward pass has: outputs that differ in their rows, their width and their dtype.
  const std::vector specs{contiguous_tensor("dq", Role::output, DType::fp16, {2, 4}),
                          contiguous_tensor("dk", Role::output, DType::fp32, {7, 2})};
  Answer dq{std::vector(8, 0.0F), std::vector(2, 0.0F)};
  Answer dk{std::vector(14, NAN), std::vector(7, INFINITY)};
  const Case inputs{
      "given",
      {},
      {{dq.values.data(), dq.tolerance.data()}, {dk.values.data(), dk.tolerance.data()}}};
  std::vector<std::pair<std::size_t, std::int64_t>> asked;
  const auto device = open_cpu_device();
  Checker checker(*device, specs, inputs, [&](std::size_t output, std::int64_t row) {
    asked.emplace_back(output, row);
    dk.values[2 * row] = dk.values[2 * row + 1] = 3;
    dk.tolerance[row] = 0.1F;
  });
  std::vector<std::uint16_t> actual_dq(8, 0);
  std::vector actual_dk(14, 3.0F);
  const std::vector<TensorView> views{{actual_dq.data()}, {actual_dk.data()}};
  checker.adopt_witness(views);
  actual_dk[11] = 4;
  EXPECT_THAT([&] { checker.check(views); },
              testing::ThrowsMessage<WrongResult>(testing::HasSubstr("dk[5, 1] is 4, not 3")));
  EXPECT_THAT(asked, testing::ElementsAre(testing::Pair(1, 5)));
}

TEST_F(Bed, NanInTheReferenceFails) {
  known.values[3] = NAN;
  LoadedKernel good = kernel();
  EXPECT_THROW(make().verify(good), WrongResult);
}

TEST_F(Bed, NoTwoCallsOfAColdBatchShareTheirTensors) {
  Measurer measurer = make(CacheMode::cold);
  LoadedKernel loaded(*device, std::make_unique<Honest>(host.problem()));
  std::ignore = measurer.sample_us(loaded);
  const std::vector<const void*>& seen = static_cast<Honest&>(*loaded.kernel).queries;
  // The batch comes after a trial call, and before the audit's.
  EXPECT_EQ(std::ssize(std::set(seen.begin() + 1, seen.begin() + 1 + loaded.calls)), loaded.calls);
}

TEST_F(Bed, AKernelThatIgnoresItsInputsGetsNoTime) {
  Measurer measurer = make();
  LoadedKernel constant = kernel();
  EXPECT_NO_THROW(measurer.verify(constant));
  EXPECT_THROW(std::ignore = measurer.sample_us(constant), WrongResult);
}

TEST(Peak, ATimeMayBeatItByAQuarter) {
  // 2^30 FLOPs, and 12 MiB of inputs.
  const Problem problem = canonical({.heads = 256, .seqlen_q = 128, .head_dim = 64});
  ASSERT_EQ(flops_of(problem), 1 << 30);
  const Peak peak{1073.741824, PeakSource::rated, 1258.2912};
  EXPECT_EQ(beyond_peak(problem, CacheMode::warm, 0.81, peak), std::nullopt);
  EXPECT_THAT(beyond_peak(problem, CacheMode::warm, 0.5, peak),
              testing::Optional(testing::HasSubstr("TFLOPS, 200% of the device's rated")));
  EXPECT_EQ(beyond_peak(problem, CacheMode::cold, 8.1, peak), std::nullopt);
  EXPECT_THAT(beyond_peak(problem, CacheMode::cold, 5, peak),
              testing::Optional(testing::HasSubstr("GB/s, 200%")));
}

}  // namespace
}  // namespace fmha::test
