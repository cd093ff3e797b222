#include "jobs/quantize/row_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::quantize {
namespace {

using kernels::kBlockSize;
using kernels::WeightType;

// Q4 has one more level below 0 than above, so the largest weight mostly goes there. Past -8 it is
// clipped, which buys the others a finer step.
constexpr auto kQ4PeakLevels = std::to_array<float>(
    {-8, -8.25, -7.75, -8.5, -7.5, -8.75, -7.25, -9, -7, -9.4, -6.75, -9.9, 7, 7.3, 6.8, -6});
constexpr auto kQ8PeakLevels = std::to_array<float>({127, 126, 125, 124});

using Levels = std::array<int8_t, kBlockSize>;
using Columns = std::span<const uint32_t, kBlockSize>;

void pack(float scale, const Levels& levels, WeightType type, std::byte* destination) {
  if (type == WeightType::Q8) {
    const kernels::Q8Block block{kernels::to_f16(scale), levels};
    std::memcpy(destination, &block, sizeof block);
    return;
  }
  kernels::Q4Block block{.scale = kernels::to_f16(scale)};
  for (size_t i = 0; i < kBlockSize / 2; ++i) {
    block.nibbles[i] = static_cast<uint8_t>(levels[i] + 8 + 16 * (levels[i + kBlockSize / 2] + 8));
  }
  std::memcpy(destination, &block, sizeof block);
}

class BlockEncoder {
 public:
  BlockEncoder(std::span<const float> weights, size_t columns, WeightType type,
               std::span<std::byte> encoded)
      : source_(weights),
        columns_(columns),
        rows_(weights.size() / columns),
        type_(type),
        grid_(type == WeightType::Q4 ? Grid{-8, 7, kQ4PeakLevels} : Grid{-127, 127, kQ8PeakLevels}),
        encoded_(encoded) {}

  void encode_plainly() {
    std::array<uint32_t, kBlockSize> columns{};
    for (size_t first = 0; first < columns_; first += kBlockSize) {
      std::ranges::iota(columns, first);
      gather(columns);
      round_block(weights_, grid_, nullptr, rounded_);
      scatter(columns);
    }
  }

  void encode_group(const ErrorModel::Group& group) {
    std::vector<FloatBlock> errors(group.order.size());
    for (size_t block = 0; block < group.costs.size(); ++block) {
      const size_t done = block * kBlockSize;
      const Columns columns = std::span(group.order).subspan(done).first<kBlockSize>();
      const auto feedback = group.feedback_into(block);
      gather(columns);
      Square targets = weights_;
      add_products(feedback.first(done), std::span(errors).first(done), targets);
      const Coupling coupling{targets, feedback.last<kBlockSize>(), group.costs[block]};
      round_block(weights_, grid_, &coupling, rounded_);
      scatter(columns);
      for (size_t i = 0; i < kBlockSize; ++i) {
        for (size_t row = 0; row < kRowsAtOnce; ++row) {
          errors[done + i][row] = weights_[i][row] - rounded_.scales[row] * rounded_.levels[i][row];
        }
      }
    }
  }

 private:
  void gather(Columns columns) {
    for (size_t row = 0; row < rows_; ++row) {
      const float* values = &source_[row * columns_];
      for (size_t i = 0; i < kBlockSize; ++i) weights_[i][row] = values[columns[i]];
    }
  }

  void scatter(Columns columns) const {
    const size_t stride = kernels::row_bytes(type_, columns_);
    const size_t offset = kernels::row_bytes(type_, columns[0] - columns[0] % kBlockSize);
    for (size_t row = 0; row < rows_; ++row) {
      Levels levels;
      for (size_t i = 0; i < kBlockSize; ++i) {
        levels[columns[i] % kBlockSize] = static_cast<int8_t>(rounded_.levels[i][row]);
      }
      pack(rounded_.scales[row], levels, type_, &encoded_[row * stride + offset]);
    }
  }

  Square weights_{};  // lanes past the last row stay 0
  RoundedBlock rounded_{};
  std::span<const float> source_;
  size_t columns_;
  size_t rows_;
  WeightType type_;
  Grid grid_;
  std::span<std::byte> encoded_;
};

}  // namespace

void check_range(std::span<const float> values, std::string_view tensor) {
  const auto fault =
      std::ranges::find_if_not(values, [](float value) { return std::abs(value) <= kMaxF16; });
  if (fault == values.end()) return;
  fail(ErrorKind::Invalid,
       "tensor {} holds {}; its training or merging probably diverged, so use an earlier "
       "checkpoint",
       excerpt(tensor, 120),
       std::isnan(*fault) ? "NaN" : fmt::format("a weight of {:g}, which is out of range", *fault));
}

void encode_rows(std::span<const float> weights, size_t columns, WeightType type,
                 const ErrorModel* errors, std::span<std::byte> encoded) {
  if (type == WeightType::F32) {
    std::memcpy(encoded.data(), weights.data(), weights.size_bytes());
  } else if (type == WeightType::F16) {
    for (size_t i = 0; i < weights.size(); ++i) {
      const uint16_t bits = kernels::to_f16(weights[i]);
      std::memcpy(&encoded[i * sizeof bits], &bits, sizeof bits);
    }
  } else if (BlockEncoder encoder(weights, columns, type, encoded); errors == nullptr) {
    encoder.encode_plainly();
  } else {
    for (const ErrorModel::Group& group : errors->groups) encoder.encode_group(group);
  }
}

}  // namespace paddock::quantize
