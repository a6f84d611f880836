#pragma once

#include <gtest/gtest.h>

#include "device/cpu/cpu_device.hpp"
#include "device/cpu/simd_targets.hpp"

// After simd_targets.hpp, which it must see.
#include <hwy/targets.h>

namespace fmha::test {

/// Runs a test once for each Highway target that is compiled in and that this machine has.
class EachTarget : public testing::TestWithParam<std::int64_t> {
 public:
  static auto targets() { return testing::ValuesIn(hwy::SupportedAndGeneratedTargets()); }
  static std::string name(const testing::TestParamInfo<std::int64_t>& test) {
    return hwy::TargetName(test.param);
  }

 protected:
  EachTarget() {
    hwy::SetSupportedTargetsForTest(GetParam());
    device_ = open_cpu_device();
  }
  ~EachTarget() override { hwy::SetSupportedTargetsForTest(0); }

  std::unique_ptr<Device> device_;
};

}  // namespace fmha::test
