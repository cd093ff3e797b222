#pragma once

#include <cstdint>
#include <span>

// Floats of 8 bits: E4M3, without infinities.
namespace paddock::quantize {

inline constexpr float kMaxFp8 = 448;

// Rounds to nearest, ties to even, and saturates. The value must not be NaN.
uint8_t to_fp8(float value);
float from_fp8(uint8_t bits);

// Returns the scale: weight i is about scale * from_fp8(encoded[i]). The scale is exact in bf16, so
// a reader that casts it loses nothing.
float encode_fp8_row(std::span<const float> weights, std::span<uint8_t> encoded);

}  // namespace paddock::quantize
