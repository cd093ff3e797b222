#include "model/kernels/matmul.h"

#include <gmock/gmock.h>

#include "base/memory_arena.h"
#include "support/errors.h"
#include "support/every_simd_target.h"
#include "support/random_weights.h"

namespace paddock::kernels {
namespace {

constexpr std::array kTypes = {WeightType::Q4, WeightType::Q8, WeightType::F16, WeightType::Bf16,
                               WeightType::F32};

struct PackedRows {
  PackedRows(WeightType type, const std::vector<std::byte>& encoded, size_t rows, size_t columns)
      : decoded(rows * columns) {
    decode_row(type, encoded.data(), decoded);
    std::byte* data = arena.allocate(panel_bytes(type, columns));
    pack_panel(type, encoded.data(), rows, columns, data);
    panel = {type, data};
  }

  MemoryArena arena;
  Panel panel;
  std::vector<float> decoded;
};

struct Inputs {
  Inputs(std::span<const float> values, size_t columns)
      : tokens(values.size() / columns),
        columns(columns),
        quantized(tokens * tiles_in(columns)),
        floats(quantized.size()) {
    for (size_t token = 0; token < tokens; ++token) {
      quantize_blocks(values.subspan(token * columns, columns), &quantized[token], tokens);
      for (size_t i = 0; i < columns; ++i) {
        floats[i / kTile * tokens + token][i % kTile] = values[token * columns + i];
      }
    }
  }

  double at(WeightType type, size_t token, size_t column) const {
    const size_t block = column / kTile * tokens + token;
    if (!is_quantized(type)) return floats[block][column % kTile];
    return double{quantized[block].scale} * quantized[block].values[column % kTile];
  }

  std::vector<FloatBlock> times(Panel panel, float start = 0) const {
    std::vector<FloatBlock> sums(tokens);
    FloatBlock bias;
    bias.fill(start);
    multiply(panel, bias, {tokens, columns, quantized.data(), floats.data()}, sums.data(),
             panel.data);
    return sums;
  }

  size_t tokens;
  size_t columns;
  std::vector<QuantizedBlock> quantized;
  std::vector<FloatBlock> floats;
};

// The scalar twin. Each of n roundings errs by at most 2^-24 of the terms' magnitudes.
void expect_products(const PackedRows& weights, const Inputs& inputs) {
  constexpr float kStart = 0.5F;
  const std::vector<FloatBlock> sums = inputs.times(weights.panel, kStart);
  for (size_t token = 0; token < inputs.tokens; ++token) {
    for (size_t row = 0; row < weights.decoded.size() / inputs.columns; ++row) {
      double sum = kStart;
      double magnitude = kStart;
      for (size_t i = 0; i < inputs.columns; ++i) {
        const double term =
            weights.decoded[row * inputs.columns + i] * inputs.at(weights.panel.type, token, i);
        sum += term;
        magnitude += std::abs(term);
      }
      ASSERT_NEAR(sums[token][row], sum, magnitude * 0x1p-24 * (inputs.columns + 2))
          << "token " << token << ", row " << row;
    }
  }
}

RUN_ON_EVERY_SIMD_TARGET(Matmul);

TEST_P(Matmul, MatchesItsScalarTwinAtAwkwardSizes) {
  struct Shape {
    size_t rows, columns, tokens;
  };
  std::mt19937 random(1);
  for (const WeightType type : kTypes) {
    std::vector<Shape> shapes = {{1, 32, 1}, {17, 96, 64}, {32, 608, 19}, {31, 1184, 1}};
    for (size_t tokens = 2; tokens <= 13; ++tokens) shapes.push_back({32, 64, tokens});
    if (!is_quantized(type)) shapes.insert(shapes.end(), {{5, 1, 3}, {32, 47, 7}, {20, 131, 25}});
    for (const auto& [rows, columns, tokens] : shapes) {
      SCOPED_TRACE(fmt::format("type {}, {} x {}", std::to_underlying(type), rows, columns));
      expect_products({type, random_weights(random, type, rows * columns, 1), rows, columns},
                      {random_floats(random, tokens * columns), columns});
    }
  }
}

TEST_P(Matmul, ExtremeWeightsAndInputsDoNotOverflow) {
  for (const WeightType type : {WeightType::Q4, WeightType::Q8}) {
    for (const int code : {0x00, 0xFF, 0x7F, 0x80}) {
      std::vector<std::byte> block(row_bytes(type, kTile), static_cast<std::byte>(code));
      const uint16_t one = to_f16(1);
      std::memcpy(block.data(), &one, sizeof one);
      std::vector<float> values(3 * kTile, 1);
      std::fill_n(values.begin(), kTile, -1);
      for (size_t i = 0; i < kTile; ++i) values[kTile + i] = i % 4 < 2 ? 1 : -1;
      expect_products({type, block, 1, kTile}, {values, kTile});
    }
  }
}

TEST_P(Matmul, ATokensResultDoesNotDependOnItsGroup) {
  constexpr size_t kColumns = 672;
  std::mt19937 random(2);
  const std::vector<float> values = random_floats(random, 29 * kColumns);
  for (const WeightType type : kTypes) {
    const PackedRows weights(type, random_weights(random, type, 32 * kColumns, 1), 32, kColumns);
    const auto together = Inputs(values, kColumns).times(weights.panel);
    for (const size_t token : {0, 11, 28}) {
      const Inputs alone({&values[token * kColumns], kColumns}, kColumns);
      EXPECT_TRUE(alone.times(weights.panel)[0] == together[token]);
    }
  }
}

TEST_P(Matmul, InputsRoundToTheNearestOf255Steps) {
  std::mt19937 random(3);
  std::vector<float> values = random_floats(random, 4 * kTile, 50);
  std::fill_n(values.begin(), kTile, 0);
  const Inputs inputs(values, values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto block = std::span(values).subspan(i / kTile * kTile, kTile);
    const float largest =
        std::abs(std::ranges::max(block, {}, [](float x) { return std::abs(x); }));
    EXPECT_NEAR(inputs.at(WeightType::Q8, 0, i), values[i], largest / 127 * 0.5001);
  }
}

TEST_P(Matmul, AnInputThatIsNotFiniteShowsInTheResult) {
  std::mt19937 random(4);
  const PackedRows weights(WeightType::Q4, random_weights(random, WeightType::Q4, 32, 1), 1, 32);
  for (const float bad : {NAN, INFINITY}) {
    std::vector<float> values = random_floats(random, 32);
    values[5] = bad;
    EXPECT_TRUE(std::isnan(Inputs(values, 32).times(weights.panel)[0][0]));
  }
}

TEST(Panel, GivesBackTheRowsThatWerePacked) {
  std::mt19937 random(5);
  for (const WeightType type : kTypes) {
    const PackedRows weights(type, random_weights(random, type, 29 * 96, 1), 29, 96);
    std::vector<float> unpacked(weights.decoded.size());
    for (size_t row = 0; row < 29; ++row) {
      unpack_row(weights.panel, row, std::span(unpacked).subspan(row * 96, 96));
    }
    EXPECT_EQ(unpacked, weights.decoded);
  }
}

TEST_P(Matmul, RunsOnTheSelectedTarget) { EXPECT_EQ(simd_target(), GetParam()); }

TEST(SimdTargets, AnUnknownNameIsRefusedWithTheChoices) {
  EXPECT_THAT([] { select_simd_target("mmx"); },
              fails_with(ErrorKind::Invalid, simd_targets().front()));
}

}  // namespace
}  // namespace paddock::kernels
