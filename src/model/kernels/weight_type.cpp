#include "model/kernels/weight_type.h"

#include <hwy/base.h>

#include <bit>
#include <cstring>

namespace paddock::kernels {
namespace {

template <typename Value>
Value load(const std::byte* row, size_t index) {
  Value value;
  std::memcpy(&value, row + index * sizeof value, sizeof value);
  return value;
}

void decode_block(const Q4Block& block, float* values) {
  const float scale = from_f16(block.scale);
  for (size_t i = 0; i < kBlockSize / 2; ++i) {
    values[i] = scale * static_cast<float>(block.nibbles[i] % 16 - 8);
    const int high = block.nibbles[i] / 16;
    values[i + kBlockSize / 2] = scale * static_cast<float>(high - 8);
  }
}

void decode_block(const Q8Block& block, float* values) {
  const float scale = from_f16(block.scale);
  for (size_t i = 0; i < kBlockSize; ++i) values[i] = scale * static_cast<float>(block.values[i]);
}

template <typename Block>
void decode_blocks(const std::byte* row, std::span<float> values) {
  for (size_t i = 0; i < values.size() / kBlockSize; ++i) {
    decode_block(load<Block>(row, i), &values[i * kBlockSize]);
  }
}

}  // namespace

uint16_t to_f16(float value) { return hwy::BitCastScalar<uint16_t>(hwy::F16FromF32(value)); }
float from_f16(uint16_t bits) { return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(bits)); }

void decode_row(WeightType type, const std::byte* row, std::span<float> values) {
  switch (type) {
    case WeightType::F32:
      std::memcpy(values.data(), row, values.size_bytes());
      break;
    case WeightType::F16:
      for (size_t i = 0; i < values.size(); ++i) values[i] = from_f16(load<uint16_t>(row, i));
      break;
    case WeightType::Bf16:
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = std::bit_cast<float>(uint32_t{load<uint16_t>(row, i)} << 16U);
      }
      break;
    case WeightType::Q4:
      decode_blocks<Q4Block>(row, values);
      break;
    case WeightType::Q8:
      decode_blocks<Q8Block>(row, values);
      break;
  }
}

}  // namespace paddock::kernels
