#include <gtest/gtest.h>

#include "ops/rounding.hpp"
#include "ops/rowwise_tensors.hpp"
#include "problem/keys.hpp"
#include "tests/support/host_problem.hpp"

namespace fmha::test {
namespace {

using Values = std::vector<float>;

std::vector<Answer> answers_for(const std::string& shape, const std::vector<Values>& inputs) {
  const HostProblem host(parse_problem_key(shape));
  for (std::size_t tensor = 0; tensor < inputs.size(); ++tensor) {
    auto* to = reinterpret_cast<std::uint16_t*>(host.tensors()[tensor]);
    for (const float value : inputs[tensor]) *to++ = reference::narrow(value, host.problem().dtype);
  }
  return host.answers();
}

void expect_near(const Values& actual, const Values& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_NEAR(actual[i], expected[i], 2e-7 * std::abs(expected[i]) + 1e-30) << "element " << i;
  }
}

TEST(FusedReference, GatesAsPyTorchDoesInDoublePrecision) {
  const auto gated = [](const std::string& op) {
    const Values gates{-20, -3, -0.5, 0, 1, 4, 200};
    return answers_for("rows=1,features=7,op=" + op, {gates, Values(7, 3)})[0].values;
  };
  expect_near(gated("swiglu"),
              {-1.2366922e-07, -0.42683286, -0.566311, 0, 2.1931757, 11.784165, 600});
  expect_near(gated("geglu"), {0, -0.010912176, -0.46285797, 0, 2.523576, 11.999789, 600});
  expect_near(gated("geglu,gelu=erf"), {0, -0.012149082, -0.46280631, 0, 2.5240342, 11.99962, 600});
}

TEST(FusedReference, NormalisesTheSumWithEpsUnderTheRoot) {
  // The first row's sum is (3, -5), whose mean square is 17; with eps, the root is 5.
  const std::vector<Answer> answers =
      answers_for("op=rmsnorm_residual,rows=2,features=2,eps=8,write_residual=true",
                  {{1, -1, 0, 0}, {2, -4, 0, 0}, {2, 0.5}});
  expect_near(answers.at(0).values, {1.2, -0.5, 0, 0});
  expect_near(answers.at(1).values, {3, -5, 0, 0});
}

TEST(FusedTolerance, IsAnUlpOfTheIntermediateAndAnUlpOfTheOutput) {
  // silu(200) is 200, where fp16's numbers are 1/8 apart; at 600 they are 1/2 apart.
  const Answer gated = answers_for("op=swiglu,rows=2,features=1", {{200, 0}, {3, 0}})[0];
  expect_near(gated.tolerance, {3 / 8.0 + 1 / 2.0, 0x1p-24});

  // The sum is 4, with an ulp of 2^-5 in bf16, and the root is 8. So the output is 1, and an ulp of
  // the sum is worth 2^-7 of it directly, and a quarter of that through the root.
  const Answer norm =
      answers_for("op=rmsnorm_residual,rows=1,features=1,eps=48,dtype=bf16", {{1}, {3}, {2}})[0];
  expect_near(norm.tolerance, {2.25 * 0x1p-7});
}

TEST(FusedInputs, SharpOnesHoldLargeAndVeryNegativeValuesAndAZeroRow) {
  for (const char* shape : {"op=swiglu", "op=geglu,dtype=bf16", "op=rmsnorm_residual"}) {
    SCOPED_TRACE(shape);
    const HostProblem host(parse_problem_key(std::string("rows=6,features=100,") + shape),
                           Pattern::sharp);
    const auto* const bits = reinterpret_cast<const std::uint16_t*>(host.tensors()[gated_gate]);
    Values first(600);
    for (std::size_t i = 0; i < first.size(); ++i) first[i] = widen(bits[i], host.problem().dtype);
    EXPECT_GT(*std::max_element(&first[0], &first[100]), 4000);
    EXPECT_LT(*std::min_element(&first[0], &first[100]), -4000);
    EXPECT_EQ(Values(&first[100], &first[200]), Values(100, 0));
    EXPECT_LT(*std::max_element(&first[300], &first[400]), -1000);
    // Large inputs must not buy the first row a large tolerance.
    EXPECT_LT(host.answers()[0].tolerance[0], 0.05);
  }
}

}  // namespace
}  // namespace fmha::test
