#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "model/kernels/simd_targets.h"

namespace paddock {

// A fixture whose tests run once on each SIMD target that this CPU has.
class EverySimdTarget : public testing::TestWithParam<std::string> {
 public:
  static std::string name(const testing::TestParamInfo<std::string>& info) {
    std::string name = info.param;
    std::ranges::replace(name, '-', '_');
    return name;
  }

 protected:
  void SetUp() override { kernels::select_simd_target(GetParam()); }
  void TearDown() override { kernels::select_simd_target(kernels::simd_targets().front()); }
};

}  // namespace paddock

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define RUN_ON_EVERY_SIMD_TARGET(Suite)                                                      \
  using Suite = paddock::EverySimdTarget;                                                    \
  INSTANTIATE_TEST_SUITE_P(Simd, Suite, testing::ValuesIn(paddock::kernels::simd_targets()), \
                           paddock::EverySimdTarget::name)
// NOLINTEND(bugprone-macro-parentheses)
