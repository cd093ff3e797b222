#include "model/kernels/elementwise.h"

#include <cmath>

#include "model/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>
// The rest is compiled once for each target.
#include "model/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {
namespace {

float mean_of(const float* values, size_t size) {
  Floats sum = splat(0);
  for_each_vector(size, [&](size_t first, size_t count)
                            HWY_ATTR { sum = hn::Add(sum, load(values + first, count)); });
  return hn::ReduceSum(kFloats, sum) / static_cast<float>(size);
}

void normalize(const NormWeights& weights, const float* input, float* output) {
  const size_t size = weights.scale.size();
  const Floats mean = splat(weights.kind == Norm::Layer ? mean_of(input, size) : 0);
  Floats squares = splat(0);
  for_each_vector(size, [&](size_t first, size_t count) HWY_ATTR {
    const Floats centred =
        hn::IfThenElseZero(hn::FirstN(kFloats, count), hn::Sub(load(input + first, count), mean));
    squares = hn::MulAdd(centred, centred, squares);
  });
  const float variance = hn::ReduceSum(kFloats, squares) / static_cast<float>(size);
  const Floats factor = splat(1 / std::sqrt(variance + weights.epsilon));
  for_each_vector(size, [&](size_t first, size_t count) HWY_ATTR {
    const Floats unit = hn::Mul(hn::Sub(load(input + first, count), mean), factor);
    const Floats bias = weights.bias.empty() ? splat(0) : load(&weights.bias[first], count);
    store(hn::MulAdd(unit, load(&weights.scale[first], count), bias), output + first, count);
  });
}

// numerator / (1 + e^-x)
HWY_INLINE Floats times_sigmoid(Floats numerator, Floats x) {
  const Floats exponent = hn::Min(splat(126), hn::Mul(x, splat(-kLog2E)));
  return hn::Div(numerator, hn::Add(splat(1), power_of_two(exponent)));
}

// By formula 7.1.26 of Abramowitz and Stegun, which gives erf within 1.5e-7.
HWY_INLINE Floats normal_cdf(Floats x) {
  const Floats z = hn::Mul(hn::Abs(x), splat(0.70710678F));
  const Floats t = hn::Div(splat(1), hn::MulAdd(z, splat(0.3275911F), splat(1)));
  Floats series = hn::MulAdd(t, splat(1.061405429F), splat(-1.453152027F));
  series = hn::MulAdd(t, series, splat(1.421413741F));
  series = hn::MulAdd(t, series, splat(-0.284496736F));
  series = hn::MulAdd(t, series, splat(0.254829592F));
  const Floats cancel = power_of_two(hn::Mul(hn::Mul(z, z), splat(-kLog2E)));
  const Floats tail = hn::Mul(hn::Mul(series, hn::Mul(t, splat(0.5F))), cancel);
  return hn::IfThenElse(hn::IsNegative(x), tail, hn::Sub(splat(1), tail));
}

HWY_INLINE Floats activated(Activation activation, Floats x) {
  switch (activation) {
    case Activation::Silu:
      return times_sigmoid(x, x);
    case Activation::Gelu:
      return hn::Mul(x, normal_cdf(x));
    case Activation::GeluTanh: {
      const Floats cubic = hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(0.044715F), splat(1)));
      return times_sigmoid(x, hn::Mul(cubic, splat(1.59576912F)));  // 2 * sqrt(2 / pi)
    }
    case Activation::Relu:
      return hn::IfThenZeroElse(hn::Lt(x, splat(0)), x);
    case Activation::Tanh:
      break;
  }
  return hn::Sub(times_sigmoid(splat(2), hn::Add(x, x)), splat(1));
}

void activate(Activation activation, std::span<float> values, const float* factors) {
  for_each_vector(values.size(), [&](size_t first, size_t count) HWY_ATTR {
    Floats result = activated(activation, load(&values[first], count));
    if (factors != nullptr) result = hn::Mul(result, load(factors + first, count));
    store(result, &values[first], count);
  });
}

void scale(std::span<float> values, float factor) {
  for_each_vector(values.size(), [&](size_t first, size_t count) HWY_ATTR {
    store(hn::Mul(load(&values[first], count), splat(factor)), &values[first], count);
  });
}

void add_scaled(std::span<const float> values, float factor, float* sums) {
  for_each_vector(values.size(), [&](size_t first, size_t count) HWY_ATTR {
    const Floats sum = load(sums + first, count);
    store(hn::MulAdd(load(&values[first], count), splat(factor), sum), sums + first, count);
  });
}

void rotate(RotaryPairs pairs, std::span<const float> cosines, const float* sines, float* values) {
  const auto turn = [&](Floats own, Floats partner, size_t first, size_t count) HWY_ATTR {
    const Floats straight = hn::Mul(own, load(&cosines[first], count));
    store(hn::MulAdd(partner, load(sines + first, count), straight), values + first, count);
  };
  if (pairs == RotaryPairs::Adjacent) {
    for_each_vector(cosines.size(), [&](size_t first, size_t count) HWY_ATTR {
      const Floats own = load(values + first, count);
      turn(own, hn::Reverse2(kFloats, own), first, count);
    });
    return;
  }
  const size_t half = cosines.size() / 2;
  for_each_vector(half, [&](size_t first, size_t count) HWY_ATTR {
    const Floats low = load(values + first, count);
    const Floats high = load(values + half + first, count);
    turn(low, high, first, count);
    turn(high, low, half + first, count);
  });
}

void write_blocks(std::span<const FloatBlock> blocks, size_t columns, Write mode, float* output,
                  size_t stride) {
  for (size_t row = 0; row < blocks.size(); ++row) {
    for_each_vector(columns, [&](size_t first, size_t count) HWY_ATTR {
      float* const target = output + row * stride + first;
      const Floats values = load(&blocks[row][first]);
      store(mode == Write::Add ? hn::Add(values, load(target, count)) : values, target, count);
    });
  }
}

}  // namespace
}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddock::kernels {

HWY_EXPORT(normalize);
HWY_EXPORT(activate);
HWY_EXPORT(scale);
HWY_EXPORT(add_scaled);
HWY_EXPORT(rotate);
HWY_EXPORT(write_blocks);

void normalize(const NormWeights& weights, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(normalize)(weights, input, output);
}

void activate(Activation activation, std::span<float> values, const float* factors) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, values, factors);
}

void scale(std::span<float> values, float factor) { HWY_DYNAMIC_DISPATCH(scale)(values, factor); }

void add_scaled(std::span<const float> values, float factor, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(values, factor, sums);
}

void rotate(RotaryPairs pairs, std::span<const float> cosines, const float* sines, float* values) {
  HWY_DYNAMIC_DISPATCH(rotate)(pairs, cosines, sines, values);
}

void write_blocks(std::span<const FloatBlock> blocks, size_t columns, Write mode, float* output,
                  size_t stride) {
  HWY_DYNAMIC_DISPATCH(write_blocks)(blocks, columns, mode, output, stride);
}

}  // namespace paddock::kernels
#endif
