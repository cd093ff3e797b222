#include "model/kernels/elementwise.h"

#include <gmock/gmock.h>

#include "model/kernels/logits.h"
#include "support/every_simd_target.h"
#include "support/random_weights.h"
#include "support/scalar_math.h"

namespace paddock::kernels {
namespace {

using testing::FloatNear;
using testing::Pointwise;

constexpr std::array<size_t, 6> kSizes = {1, 3, 16, 17, 47, 577};

RUN_ON_EVERY_SIMD_TARGET(Elementwise);

TEST_P(Elementwise, NormsMatchTheirScalarTwin) {
  std::mt19937 random(1);
  for (const Norm kind : {Norm::Rms, Norm::Layer}) {
    for (const size_t size : kSizes) {
      const auto scale = random_floats(random, size);
      const auto bias = random_floats(random, kind == Norm::Layer ? size : 0);
      std::vector<float> values = random_floats(random, size, 3);
      for (float& value : values) value += 5;
      const NormWeights weights{kind, 1e-3F, scale, bias};
      const std::vector<float> expected = scalar_norm(weights, values);
      normalize(weights, values.data(), values.data());
      EXPECT_THAT(values, Pointwise(FloatNear(1e-5), expected));
    }
  }
}

TEST_P(Elementwise, ActivationsMatchTheirScalarTwins) {
  using enum Activation;
  std::mt19937 random(2);
  std::vector<float> inputs = random_floats(random, 501, 4);
  inputs.insert(inputs.end(), {0, 90, -90, 1e4, -1e4, 1e-20});
  const std::vector<float> factors = random_floats(random, inputs.size());
  for (const Activation activation : {Silu, Gelu, GeluTanh, Relu, Tanh}) {
    std::vector<float> plain = inputs;
    std::vector<float> gated = inputs;
    activate(activation, plain, nullptr);
    activate(activation, gated, factors.data());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const float expected = scalar_activation(activation, inputs[i]);
      ASSERT_NEAR(plain[i], expected, 1e-6 * (1 + std::abs(expected))) << inputs[i];
      ASSERT_EQ(gated[i], plain[i] * factors[i]);
    }
  }
}

TEST_P(Elementwise, RotationTurnsPairsAndLeavesTheRest) {
  std::mt19937 random(3);
  for (const RotaryPairs layout : {RotaryPairs::Adjacent, RotaryPairs::Halves}) {
    for (const size_t pairs : {0, 1, 5, 20, 32}) {
      std::vector<float> values = random_floats(random, 2 * pairs + 3);
      std::vector<float> expected = values;
      std::vector<float> cosines(2 * pairs);
      std::vector<float> sines(2 * pairs);
      for (size_t pair = 0; pair < pairs; ++pair) {
        const size_t x = layout == RotaryPairs::Adjacent ? 2 * pair : pair;
        const size_t y = layout == RotaryPairs::Adjacent ? x + 1 : x + pairs;
        const auto angle = static_cast<float>(pair + 1);
        cosines[x] = cosines[y] = std::cos(angle);
        sines[y] = std::sin(angle);
        sines[x] = -sines[y];
        expected[x] = values[x] * std::cos(angle) - values[y] * std::sin(angle);
        expected[y] = values[x] * std::sin(angle) + values[y] * std::cos(angle);
      }
      rotate(layout, cosines, sines.data(), values.data());
      EXPECT_THAT(values, Pointwise(FloatNear(1e-6), expected));
    }
  }
}

TEST_P(Elementwise, BlocksAreWrittenOnlyToTheirColumns) {
  std::vector<FloatBlock> blocks(2);
  blocks[0].fill(2);
  blocks[1].fill(3);
  for (const size_t columns : {1, 19, 32}) {
    for (const Write mode : {Write::Replace, Write::Add}) {
      std::vector<float> output(80, 10);
      std::vector<float> expected = output;
      std::fill_n(&expected[0], columns, mode == Write::Add ? 12 : 2);
      std::fill_n(&expected[40], columns, mode == Write::Add ? 13 : 3);
      write_blocks(blocks, columns, mode, output.data(), 40);
      EXPECT_EQ(output, expected);
    }
  }
}

RUN_ON_EVERY_SIMD_TARGET(Logits);

TEST_P(Logits, TheTopOnesAreThoseOfAStableSort) {
  std::mt19937 random(4);
  for (const size_t size : kSizes) {
    std::vector<float> logits = random_floats(random, size, 3);
    for (float& logit : logits) logit = std::round(logit);
    logits[size / 2] = NAN;
    logits[size / 3] = -INFINITY;
    std::vector<Token> sorted;
    for (size_t token = 0; token < size; ++token) {
      if (std::isfinite(logits[token])) sorted.push_back(static_cast<Token>(token));
    }
    std::ranges::stable_sort(sorted, std::greater(), [&](Token token) { return logits[token]; });

    for (const size_t count : std::array<size_t, 5>{0, 1, 7, 40, SIZE_MAX}) {
      std::vector<Token> top;
      for (const auto& [token, logit] : top_logits(logits, count)) {
        EXPECT_EQ(logit, logits[token]);
        top.push_back(token);
      }
      EXPECT_THAT(top, testing::ElementsAreArray(sorted.data(), std::min(count, sorted.size())));
    }
  }
}

TEST_P(Logits, LogSumExpMatchesItsScalarTwin) {
  std::mt19937 random(5);
  for (const size_t size : kSizes) {
    std::vector<float> logits = random_floats(random, size, 5);
    for (float& logit : logits) logit -= 300;
    logits.push_back(-INFINITY);
    double total = 0;
    for (const double logit : logits) total += std::exp(logit);
    EXPECT_NEAR(log_sum_exp(logits), std::log(total), 1e-4);
    logits[size / 2] = NAN;
    EXPECT_TRUE(std::isnan(log_sum_exp(logits)));
  }
}

}  // namespace
}  // namespace paddock::kernels
