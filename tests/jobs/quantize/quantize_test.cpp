#include <cmath>
#include <random>
#include <ranges>

#include "jobs/quantize/profile.h"
#include "jobs/quantize/row_encoder.h"
#include "support/errors.h"
#include "support/every_simd_target.h"
#include "support/random_weights.h"

namespace paddock::quantize {
namespace {

using kernels::kTile;
using kernels::WeightType;
using weights::TensorInfo;

std::vector<float> normal(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  return random_floats(random, count);
}

void randomize(std::span<FloatBlock> blocks, unsigned seed, float spread = 1) {
  const std::vector<float> values = normal(blocks.size() * kTile, seed);
  for (size_t i = 0; i < values.size(); ++i) blocks[i / kTile][i % kTile] = spread * values[i];
}

std::vector<float> round_trip(std::span<const float> weights, size_t columns, WeightType type,
                              const ErrorModel* errors = nullptr) {
  std::vector<std::byte> encoded(kernels::row_bytes(type, weights.size()));
  encode_rows(weights, columns, type, errors, encoded);
  std::vector<float> decoded(weights.size());
  kernels::decode_row(type, encoded.data(), decoded);
  return decoded;
}

// The scalar twin of round_block for one row and one scale.
double cost_of(float scale, const Square& weights, const Coupling& coupling, size_t row,
               std::vector<float>& levels) {
  std::vector<double> errors;
  double cost = 0;
  levels.clear();
  for (size_t column = 0; column < kTile; ++column) {
    double target = coupling.targets[column][row];
    for (size_t i = 0; i < column; ++i) target += coupling.feedback[i][column] * errors[i];
    levels.push_back(static_cast<float>(std::nearbyint(std::clamp(target / scale, -8.0, 7.0))));
    errors.push_back(weights[column][row] - scale * levels.back());
    cost += coupling.cost[column] * std::pow(target - scale * levels.back(), 2);
  }
  return cost;
}

void expect_cheapest(const Square& weights, const Grid& grid, const Coupling& coupling,
                     const RoundedBlock& rounded) {
  for (size_t row = 0; row < kTile; ++row) {
    const float peak = std::ranges::max(
        weights, {}, [&](const FloatBlock& column) { return std::abs(column[row]); })[row];
    std::vector<float> levels;
    const float scale = std::ranges::min(
        grid.peak_levels | std::views::transform([&](float level) {
          return kernels::from_f16(kernels::to_f16(peak / level));
        }),
        {}, [&](float each) { return cost_of(each, weights, coupling, row, levels); });
    ASSERT_EQ(rounded.scales[row], scale) << row;
    cost_of(scale, weights, coupling, row, levels);
    for (size_t i = 0; i < kTile; ++i) ASSERT_EQ(rounded.levels[i][row], levels[i]) << row;
  }
}

RUN_ON_EVERY_SIMD_TARGET(BlockSearch);

TEST_P(BlockSearch, ProductsMatchTheScalarTwin) {
  for (const size_t depth : {0, 1, 97, 200}) {
    std::vector<FloatBlock> left(depth);
    std::vector<FloatBlock> right(depth);
    Square before;
    randomize(left, 1);
    randomize(right, 2);
    randomize(before, 3);
    Square sums = before;
    add_products(left, right, sums);
    for (size_t i = 0; i < kTile; ++i) {
      for (size_t j = 0; j < kTile; ++j) {
        double expected = before[i][j];
        for (size_t k = 0; k < depth; ++k) expected += double{left[k][i]} * right[k][j];
        ASSERT_NEAR(sums[i][j], expected, 1e-6 * depth);
      }
    }
  }
}

TEST_P(BlockSearch, RoundingMatchesTheScalarTwin) {
  const std::vector<float> peak_levels{-8, -9, -7.5, 7};
  const Grid grid{-8, 7, peak_levels};
  Square weights;
  randomize(weights, 1);
  Square targets = weights;
  Square feedback{};
  FloatBlock cost;
  cost.fill(1);
  const Coupling coupling{targets, feedback, cost};
  RoundedBlock rounded;
  round_block(weights, grid, nullptr, rounded);
  expect_cheapest(weights, grid, coupling, rounded);

  randomize(feedback, 2, 0.2F);
  for (size_t i = 0; i < kTile; ++i) {
    cost[i] = static_cast<float>(1 + i % 5);
    targets[i][i] += 0.3F;
  }
  round_block(weights, grid, &coupling, rounded);
  expect_cheapest(weights, grid, coupling, rounded);
}

TEST_P(BlockSearch, ZerosAndExtremesStayFiniteAndClose) {
  for (const float size : {0.F, 1e-30F, 1e-6F, 65504.F}) {
    std::vector<float> weights(64, size);
    weights[40] = -size;
    for (const WeightType type : {WeightType::Q4, WeightType::Q8, WeightType::F16}) {
      EXPECT_THAT(round_trip(weights, 64, type),
                  testing::Pointwise(testing::FloatNear(0.1F * size + 1e-6F), weights));
    }
  }
}

TEST(RowEncoder, SearchedScalesBeatTheUsualOne) {
  const std::vector<float> weights = normal(size_t{31} * 96, 1);
  const std::vector<float> q4 = round_trip(weights, 96, WeightType::Q4);
  const std::vector<float> q8 = round_trip(weights, 96, WeightType::Q8);
  double usual = 0;
  double searched = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto block = std::span(weights).subspan(i - i % kTile, kTile);
    const float scale = std::ranges::max(block, {}, [](float each) { return std::abs(each); }) / -8;
    usual += std::pow(weights[i] - scale * std::min(std::round(weights[i] / scale), 7.F), 2);
    searched += std::pow(weights[i] - q4[i], 2);
    ASSERT_NEAR(q8[i], weights[i], std::abs(scale) * 8 / 124 / 2 + 1e-4);
  }
  EXPECT_LT(searched, 0.92 * usual);
}

// Inputs that mostly follow a few hidden causes, as a layer's do.
std::vector<float> correlated_inputs(size_t tokens, size_t columns, unsigned seed) {
  constexpr size_t kCauses = 8;
  const std::vector<float> effects = normal(kCauses * columns, 0);
  const std::vector<float> causes = normal(tokens * kCauses, seed);
  std::vector<float> inputs = normal(tokens * columns, seed + 1);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t k = 0; k < kCauses; ++k) {
      inputs[i] += causes[i / columns * kCauses + k] * effects[k * columns + i % columns];
    }
  }
  return inputs;
}

TEST(ErrorModel, HalvesTheErrorOfOutputsForUnseenInputs) {
  constexpr size_t kColumns = 224;  // a group of three blocks and one of four
  ThreadPool pool(2);
  const std::vector<float> samples = correlated_inputs(500, kColumns, 1);
  const ErrorModel model = fit_error_model({samples.data(), 500, kColumns, kColumns}, 4, pool);
  ASSERT_EQ(model.groups.size(), 2);

  const std::vector<float> weights = normal(20 * kColumns, 3);
  const std::vector<float> unseen = correlated_inputs(50, kColumns, 4);
  const auto output_error = [&](const ErrorModel* errors) {
    const std::vector<float> rounded = round_trip(weights, kColumns, WeightType::Q4, errors);
    double total = 0;
    for (size_t input = 0; input < unseen.size(); input += kColumns) {
      for (size_t row = 0; row < weights.size(); row += kColumns) {
        double error = 0;
        for (size_t i = 0; i < kColumns; ++i) {
          error += (weights[row + i] - rounded[row + i]) * unseen[input + i];
        }
        total += error * error;
      }
    }
    return total;
  };
  EXPECT_LT(output_error(&model), 0.5 * output_error(nullptr));
}

TEST(ErrorModel, UselessSamplesLeaveAMatrixUncalibrated) {
  ThreadPool pool(1);
  const auto is_used = [&](const std::vector<float>& row) {
    const ErrorModels models{
        {"blk.0.attn_qkv", fit_error_model({row.data(), 1, row.size(), row.size()}, 4, pool)}};
    return find_error_model(models, "blk.0.attn_k.weight") != nullptr;
  };
  EXPECT_TRUE(is_used(std::vector<float>(32, 1)));
  EXPECT_FALSE(is_used(std::vector<float>(32, 0)));
  EXPECT_FALSE(is_used(std::vector<float>(32, NAN)));
  EXPECT_FALSE(is_used(std::vector<float>(32, 1e30F)));
  EXPECT_FALSE(is_used(std::vector<float>(33, 1)));
}

TEST(Profile, GivesEachTensorItsType) {
  using enum WeightType;
  std::vector<TensorInfo> tensors{
      {"token_embd.weight", Bf16, 100, 64},    {"position_embd.weight", Bf16, 10, 64},
      {"blk.0.attn_norm.weight", Bf16, 1, 64}, {"blk.0.attn_v.weight", Bf16, 32, 64},
      {"blk.0.ffn_up.weight", Bf16, 200, 64},  {"blk.0.ffn_down.weight", Bf16, 64, 200},
      {"blk.1.attn_v.weight", Bf16, 32, 64},   {"output.weight", Bf16, 100, 64}};
  const auto types = [&](Profile profile) {
    return plan_types(tensors, profile, {}) | std::views::transform(&TensorInfo::type) |
           std::ranges::to<std::vector>();
  };
  EXPECT_THAT(types(Profile::Q4), testing::ElementsAre(Q4, F32, F32, Q8, Q4, F16, Q4, Q8));
  EXPECT_THAT(types(Profile::Q8), testing::ElementsAre(Q8, F32, F32, Q8, Q8, F16, Q8, Q8));
  EXPECT_THAT(types(Profile::F16), testing::ElementsAre(F16, F32, F32, F16, F16, F16, F16, F16));
  tensors.pop_back();
  EXPECT_EQ(types(Profile::Q4).front(), Q8);
  EXPECT_THAT([] { parse_profile("q5"); }, fails_with(ErrorKind::Invalid, "q4, q8, f16"));
}

TEST(Profile, AHeadThatBreaksTheSizeLimitTakesFourBitsOnlyIfCalibrated) {
  using enum WeightType;
  const std::vector<TensorInfo> tensors = {{"token_embd.weight", F16, 5000, 256},
                                           {"blk.0.attn_qkv.weight", F16, 768, 256},
                                           {"blk.0.ffn_up.weight", F16, 1024, 256}};
  const auto types = [&](const ErrorModels& models) {
    return plan_types(tensors, Profile::Q4, models) | std::views::transform(&TensorInfo::type) |
           std::ranges::to<std::vector>();
  };
  EXPECT_THAT(types({}), testing::ElementsAre(Q8, Q4, Q4));
  ErrorModels models;
  models["token_embd"].groups.resize(1);
  EXPECT_THAT(types(models), testing::ElementsAre(Q4, Q8, Q4));
}

}  // namespace
}  // namespace paddock::quantize
