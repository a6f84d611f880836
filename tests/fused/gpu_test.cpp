// The fused ops on a real GPU of either vendor.

#include <gtest/gtest.h>

#include "device/backends.hpp"
#include "tests/fused/trial.hpp"

namespace fmha::test {
namespace {

class FusedOnGpu : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, FusedOnGpu, testing::Values("cuda", "hip"),
                         [](const auto& info) { return info.param; });

TEST_P(FusedOnGpu, BothFormsAgreeWithTheReference) {
  const DeviceKind kind = GetParam() == "cuda" ? DeviceKind::cuda : DeviceKind::hip;
  std::unique_ptr<Device> device;
  try {
    device = open_device(kind, 0);
  } catch (const std::runtime_error& error) {
    GTEST_SKIP() << "no GPU: " << error.what();
  }
  const Loader load = [&](const Family& family, const Task& task, const Config& config) {
    const Program program = family.program(task, config).value_or(Program{{{}}});
    return family.load(task, config, compile_for(kind, program).image);
  };
  std::vector<FusedCase> cases = fused_cases();
  cases.push_back({"op=swiglu,rows=1001,features=4099"});
  cases.push_back({"op=rmsnorm_residual,rows=70001,features=128,write_residual=true"});
  cases.push_back({"op=rmsnorm_residual,rows=6,features=1000001,dtype=bf16"});
  for (const FusedCase& line : cases) {
    for (const char* form : {"/fused", "/separate"}) {
      EXPECT_EQ(failure_of(GetParam() + form, line, *device, device->info(), load), "");
    }
  }
}

}  // namespace
}  // namespace fmha::test
