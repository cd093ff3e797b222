#pragma once

#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "model/kernels/elementwise.h"

// The scalar twins of the elementwise kernels, straight from their definitions.
namespace paddock {

inline float scalar_activation(kernels::Activation activation, double x) {
  using enum kernels::Activation;
  const double cubic = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  if (activation == Silu) return static_cast<float>(x / (1 + std::exp(-x)));
  if (activation == Gelu) return static_cast<float>(x / 2 * std::erfc(-x / std::numbers::sqrt2));
  if (activation == GeluTanh) return static_cast<float>(x / 2 * (1 + std::tanh(cubic)));
  return static_cast<float>(activation == Relu ? std::max(x, 0.0) : std::tanh(x));
}

inline std::vector<float> scalar_norm(const kernels::NormWeights& weights,
                                      std::span<const float> input) {
  const auto size = static_cast<double>(input.size());
  const bool is_centred = weights.kind == kernels::Norm::Layer;
  const double mean = is_centred ? std::accumulate(input.begin(), input.end(), 0.0) / size : 0;
  double variance = weights.epsilon;
  for (const float value : input) variance += (value - mean) * (value - mean) / size;
  std::vector<float> output(input.size());
  for (size_t i = 0; i < input.size(); ++i) {
    output[i] = static_cast<float>((input[i] - mean) / std::sqrt(variance) * weights.scale[i]) +
                (weights.bias.empty() ? 0 : weights.bias[i]);
  }
  return output;
}

}  // namespace paddock
