#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace paddock::kernels {

// The encodings of weights that the engine runs. The values are GGUF's.
enum class WeightType : uint32_t { F32 = 0, F16 = 1, Q4 = 2, Q8 = 8, Bf16 = 30 };

// Quantized rows are made of blocks of this many weights.
inline constexpr size_t kBlockSize = 32;

// GGUF's Q4_0: weight i is scale * (nibble - 8), with weights 0 to 15 in the low nibbles.
struct Q4Block {
  uint16_t scale;  // f16
  std::array<uint8_t, kBlockSize / 2> nibbles;
};

// GGUF's Q8_0: weight i is scale * values[i].
struct Q8Block {
  uint16_t scale;  // f16
  std::array<int8_t, kBlockSize> values;
};

constexpr bool is_quantized(WeightType type) {
  return type == WeightType::Q4 || type == WeightType::Q8;
}

constexpr size_t row_bytes(WeightType type, size_t columns) {
  if (type == WeightType::Q4) return columns / kBlockSize * sizeof(Q4Block);
  if (type == WeightType::Q8) return columns / kBlockSize * sizeof(Q8Block);
  return columns * (type == WeightType::F32 ? 4 : 2);
}

// Rounds to nearest, ties to even.
uint16_t to_f16(float value);
float from_f16(uint16_t bits);

// Decodes values.size() weights, a whole number of blocks if quantized. `row` need not be aligned.
void decode_row(WeightType type, const std::byte* row, std::span<float> values);

}  // namespace paddock::kernels
