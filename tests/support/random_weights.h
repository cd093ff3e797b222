#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "model/kernels/weight_type.h"

namespace paddock {

inline std::vector<float> random_floats(std::mt19937& random, size_t count, float deviation = 1) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

// `count` encoded weights of about that deviation. Quantized ones use every code and both signs of
// scale.
inline std::vector<std::byte> random_weights(std::mt19937& random, kernels::WeightType type,
                                             size_t count, float deviation) {
  using kernels::WeightType;
  std::vector<std::byte> bytes(kernels::row_bytes(type, count));
  const auto put = [&](size_t offset, auto value) {
    std::memcpy(&bytes[offset], &value, sizeof value);
  };
  if (kernels::is_quantized(type)) {
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    const size_t block_bytes = kernels::row_bytes(type, kernels::kBlockSize);
    const float step = deviation / (type == WeightType::Q4 ? 4.6F : 74.0F);
    std::uniform_real_distribution<float> spread(-1.7F, 1.7F);
    for (size_t offset = 0; offset < bytes.size(); offset += block_bytes) {
      put(offset, kernels::to_f16(step * spread(random)));
    }
    return bytes;
  }
  size_t index = 0;
  for (const float value : random_floats(random, count, deviation)) {
    if (type == WeightType::F32) put(index * 4, value);
    if (type == WeightType::F16) put(index * 2, kernels::to_f16(value));
    if (type == WeightType::Bf16) {
      put(index * 2, static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16U));
    }
    ++index;
  }
  return bytes;
}

}  // namespace paddock
