#include "jobs/quantize/vllm/fp8.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>

namespace paddock::quantize {
namespace {

TEST(Fp8, EveryValueGoesToTheNearestCodeAndATieToTheEvenOne) {
  for (uint8_t code = 0; code < 126; ++code) {
    const float middle = (from_fp8(code) + from_fp8(code + 1)) / 2;
    EXPECT_EQ(to_fp8(from_fp8(code)), code);
    EXPECT_EQ(to_fp8(-from_fp8(code)), code + 128);
    EXPECT_EQ(to_fp8(std::nextafter(middle, 0.F)), code);
    EXPECT_EQ(to_fp8(std::nextafter(middle, kMaxFp8)), code + 1);
    EXPECT_EQ(to_fp8(middle), code + code % 2);
  }
  EXPECT_EQ(from_fp8(1), 1.F / 512);
  EXPECT_EQ(from_fp8(to_fp8(1e9)), 448);
}

TEST(Fp8, ARowsScaleIsExactInBf16AndNeverZero) {
  std::array<uint8_t, 2> codes{};
  const float scale = encode_fp8_row(std::array{0.01F, -0.37F}, codes);
  EXPECT_EQ(std::bit_cast<uint32_t>(scale) % 0x10000, 0);
  EXPECT_EQ(from_fp8(codes[1]), -448);
  EXPECT_GT(encode_fp8_row(std::array{0.F, 0.F}, codes), 0);
  EXPECT_EQ(codes, (std::array<uint8_t, 2>{}));
}

}  // namespace
}  // namespace paddock::quantize
