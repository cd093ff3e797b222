#include "jobs/quantize/vllm/fp8.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace paddock::quantize {
namespace {

constexpr uint8_t kSign = 0x80;
constexpr uint32_t kDroppedBits = 20;               // of a float's 23 bits of mantissa
constexpr uint32_t kExponentGap = (127 - 7) << 3U;  // between the two biases, in place
constexpr uint32_t kSubnormals = 8;
constexpr float kSubnormalStep = 1.F / 512;

}  // namespace

uint8_t to_fp8(float value) {
  const uint32_t sign = std::signbit(value) ? kSign : 0;
  const float size = std::min(std::abs(value), kMaxFp8);
  if (size < kSubnormals * kSubnormalStep) {
    return static_cast<uint8_t>(sign | static_cast<uint32_t>(std::rint(size / kSubnormalStep)));
  }
  auto bits = std::bit_cast<uint32_t>(size);
  bits += (1U << (kDroppedBits - 1)) - 1 + ((bits >> kDroppedBits) & 1U);
  return static_cast<uint8_t>(sign | ((bits >> kDroppedBits) - kExponentGap));
}

float from_fp8(uint8_t bits) {
  const uint32_t code = bits % kSign;
  const float size = code < kSubnormals
                         ? static_cast<float>(code) * kSubnormalStep
                         : std::bit_cast<float>((code + kExponentGap) << kDroppedBits);
  return bits >= kSign ? -size : size;
}

float encode_fp8_row(std::span<const float> weights, std::span<uint8_t> encoded) {
  constexpr uint32_t kBelowBf16 = 0xFFFF;
  float peak = 0;
  for (const float weight : weights) peak = std::max(peak, std::abs(weight));
  const float least = std::max(peak / kMaxFp8, std::numeric_limits<float>::min());
  const auto scale =
      std::bit_cast<float>((std::bit_cast<uint32_t>(least) + kBelowBf16) & ~kBelowBf16);
  for (size_t i = 0; i < weights.size(); ++i) encoded[i] = to_fp8(weights[i] / scale);
  return scale;
}

}  // namespace paddock::quantize
