// What all kernels share. Compiled once for each SIMD target, hence the toggling guard.
#if defined(PADDOCK_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDOCK_KERNELS_VECTOR_INL_H
#undef PADDOCK_KERNELS_VECTOR_INL_H
#else
#define PADDOCK_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "model/kernels/tiles.h"

// Tiles live in registers only if every loop over them is unrolled.
#define PADDOCK_UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kHalfTile>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr hn::Repartition<int32_t, FloatTag> kInts;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr float kLog2E = 1.44269504F;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

HWY_INLINE Floats load(const float* values) { return hn::LoadU(kFloats, values); }

template <typename Narrow>
HWY_INLINE Floats load(const Narrow* values) {
  return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<Narrow, FloatTag>(), values));
}

HWY_INLINE void store(Floats vector, float* values) { hn::StoreU(vector, kFloats, values); }

// The first `count` lanes; the others read as 0.
HWY_INLINE Floats load(const float* values, size_t count) {
  return count == kLanes ? load(values) : hn::LoadN(kFloats, values, count);
}

HWY_INLINE void store(Floats vector, float* values, size_t count) {
  count == kLanes ? store(vector, values) : hn::StoreN(vector, kFloats, values, count);
}

// Calls visit(first, count) for each vector's worth of `size` values; only the last may be short.
template <typename Visit>
HWY_INLINE void for_each_vector(size_t size, const Visit& visit) {
  size_t first = 0;
  for (; first + kLanes <= size; first += kLanes) visit(first, kLanes);
  if (first < size) visit(first, size - first);
}

// Calls visit.operator()<count>(), for a count from 1 to kMax.
template <size_t kMax, typename Visit>
HWY_INLINE void with_constant(size_t count, const Visit& visit) {
  if (count == kMax) return visit.template operator()<kMax>();
  if constexpr (kMax > 1) with_constant<kMax - 1>(count, visit);
}

// 2^x for x below 128, within 3e-7 of its value; exactly 0 from -127 down.
HWY_INLINE Floats power_of_two(Floats x) {
  x = hn::Max(splat(-127), x);
  // Adding 1.5 * 2^23 rounds x into the low bits, where 127 makes it a biased exponent.
  const Floats rounder = splat(12582912.0F + 127);
  const Floats rounded = hn::Add(x, rounder);
  const Floats whole = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, rounded)));
  const Floats rest = hn::Sub(x, hn::Sub(rounded, rounder));

  Floats series = hn::MulAdd(rest, splat(0.00132647266F), splat(0.00967151329F));
  series = hn::MulAdd(rest, series, splat(0.0555073375F));
  series = hn::MulAdd(rest, series, splat(0.240222421F));
  series = hn::MulAdd(rest, series, splat(0.693146978F));
  return hn::Mul(whole, hn::MulAdd(rest, series, splat(1)));
}

}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
