// --trials, replayed on exhaustive sweeps that GPUs recorded.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <random>

#include "device/cuda/discovery.hpp"
#include "problem/keys.hpp"
#include "problem/text.hpp"
#include "tests/cuda/families.hpp"
#include "tune/trial_order.hpp"

namespace fmha::test {
namespace {

/// The points of one shape, each with its time already.
using Recorded = std::vector<Candidate>;

/// Stands for examples/python/triton_attention.py, whose default is each parameter's first value.
class TritonExample : public Family {
 public:
  TritonExample() : Family({key_lists::sizes}) {}

  std::string name() const override { return "user/triton_attention"; }
  std::optional<DeviceKind> device_kind() const override { return DeviceKind::cuda; }
  std::string source_hash() const override { return ""; }
  std::string compiler() const override { return ""; }
  std::vector<std::string> parameters() const override {
    return {"tile_m", "tile_n", "num_warps", "num_stages"};
  }
  Config complete(const Task&, Config given) const override {
    given.insert({{"tile_m", 128}, {"tile_n", 64}, {"num_warps", 4}, {"num_stages", 3}});
    return given;
  }
  std::optional<std::string> beyond_limits(const Task&) const override { return {}; }
  std::optional<std::string> infeasible(const Task&, const Config&) const override { return {}; }
  std::unique_ptr<Kernel> load(const Task&, const Config&, std::string_view) const override {
    return nullptr;
  }
};

/// A line is a shape, or one of its points: family, config and median, between tabs.
std::vector<Recorded> read_sweep(const std::string& file, const DeviceInfo& device) {
  const std::map<std::string_view, std::shared_ptr<const Family>> families{
      {"cuda/hopper", cuda_family("hopper")},
      {"cuda/mma", cuda_family("mma")},
      {"user/triton_attention", std::make_shared<TritonExample>()}};
  std::vector<Recorded> shapes;
  Result row{.device = device.id, .status = Status::ok, .measured_at = utc_now()};
  std::ifstream lines(FMHA_SOURCE_DIR "/results/sweeps/" + file);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() == 1) {
      row.shape.problem = parse_problem_key(line);
      shapes.emplace_back();
      continue;
    }
    row.kernel = fields.at(0);
    row.config = parse_config_argument(std::string(fields.at(1)));
    row.timing = Timing{.samples = 1, .median_us = std::stod(std::string(fields.at(2)))};
    shapes.back().push_back({families.at(fields[0]), row, true});
  }
  return shapes;
}

double best_us(const Candidates& group) {
  return std::ranges::min(group, {}, [](auto* each) { return each->timing().median_us; })
      ->timing()
      .median_us;
}

/// Tunes a shape as a sweep does, and stores what it tried.
Candidates tried_by_the_model(SearchState& state, int trials, Store& store) {
  const std::vector<std::vector<Result>> neighbors = neighboring_rows(state.contest, store);
  Candidates tried;
  for (const Candidates& family : state.by_family()) {
    for (Candidates batch;
         !(batch = next_trials(family, {.trials = trials}, neighbors, state.device)).empty();) {
      for (Candidate* candidate : batch) {
        candidate->is_pending = false;
        tried.push_back(candidate);
        store.save({&candidate->result, 1});
      }
    }
  }
  store.name_winners(state.contest, {&tried.front()->result, 1});
  return tried;
}

Candidates tried_at_random(SearchState& state, int trials, bool with_default,
                           std::minstd_rand& random) {
  Candidates tried;
  for (Candidates family : state.by_family()) {
    std::ranges::shuffle(family, random);
    const Config usual = family[0]->family->complete({state.contest.problem, state.device}, {});
    std::stable_partition(family.begin(), family.end(), [&](const Candidate* each) {
      return with_default && each->result.config == usual;
    });
    tried.insert(tried.end(), family.begin(), family.begin() + trials);
  }
  return tried;
}

void expect_fifteen_percent_to_do(const std::vector<Recorded>& shapes, const DeviceInfo& device) {
  constexpr int draws = 100;
  Store store = Store::in_memory();
  std::minstd_rand random;
  double model = 0;
  double worst = 0;
  double chance = 0;
  double default_and_chance = 0;
  for (const Recorded& points : shapes) {
    SearchState state{
        .contest = contest_of(points.front().result), .candidates = points, .device = device};
    const auto trials = static_cast<int>(points.size() * 15 / 100 / state.by_family().size());
    const auto loss = [&](const Candidates& tried) {
      EXPECT_LE(tried.size(), points.size() * 15 / 100);
      return std::log(best_us(tried) / best_us(pointers_to(state.candidates)));
    };
    const double own = loss(tried_by_the_model(state, trials, store));
    model += own;
    worst = std::max(worst, own);
    for (int draw = 0; draw < draws; ++draw) {
      chance += loss(tried_at_random(state, trials, false, random)) / draws;
      default_and_chance += loss(tried_at_random(state, trials, true, random)) / draws;
    }
  }
  const auto mean = [&](double sum) { return std::exp(sum / static_cast<double>(shapes.size())); };
  fmt::print("The model {:.4f}, at worst {:.4f}; chance {:.4f}; the default and chance {:.4f}\n",
             mean(model), std::exp(worst), mean(chance), mean(default_and_chance));
  EXPECT_LT(mean(model), 1.02);
  EXPECT_LT(model, chance);
}

TEST(Replay, FifteenPercentOfTheFullSpaceComesWithinTwoPercentAndBeatsChance) {
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  std::vector<Recorded> shapes = read_sweep("full-survey.tsv", device);
  // The model's constants were chosen on the others.
  std::erase_if(shapes,
                [](const Recorded& one) { return one[0].result.shape.problem.head_dim == 64; });
  ASSERT_EQ(shapes.size(), 12U);
  expect_fifteen_percent_to_do(shapes, device);
}

TEST(Replay, FifteenPercentOfTheTritonExampleComesWithinTwoPercentAndBeatsChance) {
  const DeviceInfo device = cuda::describe_architecture("sm_90");
  const std::vector<Recorded> shapes = read_sweep("triton-example.tsv", device);
  ASSERT_EQ(shapes.size(), 7U);
  expect_fifteen_percent_to_do(shapes, device);
}

}  // namespace
}  // namespace fmha::test
