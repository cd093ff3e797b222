#include "jobs/quantize/block_search.h"

#include <algorithm>
#include <limits>

#include "model/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "jobs/quantize/block_search.cpp"
#include <hwy/foreach_target.h>
// The rest is compiled once for each target.
#include "model/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::quantize::HWY_NAMESPACE {
namespace {

using namespace kernels::HWY_NAMESPACE;
using kernels::kTile;

// Four rows of `sums` by two vectors, which fills the registers of the narrowest target.
HWY_INLINE void add_corner(std::span<const FloatBlock> left, const FloatBlock* right, size_t row,
                           size_t lane, Square& sums) {
  Floats totals[4][2];
  PADDOCK_UNROLLED for (size_t i = 0; i < 8; ++i) {
    totals[i / 2][i % 2] = load(&sums[row + i / 2][lane + i % 2 * kLanes]);
  }
  for (size_t k = 0; k < left.size(); ++k) {
    const Floats first = load(&right[k][lane]);
    const Floats second = load(&right[k][lane + kLanes]);
    PADDOCK_UNROLLED for (size_t i = 0; i < 4; ++i) {
      const Floats factor = splat(left[k][row + i]);
      totals[i][0] = hn::MulAdd(factor, first, totals[i][0]);
      totals[i][1] = hn::MulAdd(factor, second, totals[i][1]);
    }
  }
  PADDOCK_UNROLLED for (size_t i = 0; i < 8; ++i) {
    store(totals[i / 2][i % 2], &sums[row + i / 2][lane + i % 2 * kLanes]);
  }
}

void add_products(std::span<const FloatBlock> left, std::span<const FloatBlock> right,
                  Square& sums) {
  constexpr size_t kDepthInCache = 96;
  for (size_t first = 0; first < left.size(); first += kDepthInCache) {
    const auto part = left.subspan(first, std::min(kDepthInCache, left.size() - first));
    for (size_t row = 0; row < kTile; row += 4) {
      for (size_t lane = 0; lane < kTile; lane += 2 * kLanes) {
        add_corner(part, &right[first], row, lane, sums);
      }
    }
  }
}

// With its sign.
HWY_INLINE Floats largest_weight(const Square& weights, size_t lane) {
  Floats peak = splat(0);
  for (const FloatBlock& column : weights) {
    const Floats weight = load(&column[lane]);
    peak = hn::IfThenElse(hn::Gt(hn::Abs(weight), hn::Abs(peak)), weight, peak);
  }
  return peak;
}

HWY_INLINE Floats round_to_f16(Floats values) {
  return hn::PromoteTo(kFloats, hn::DemoteTo(hn::Rebind<hwy::float16_t, FloatTag>(), values));
}

// Rounds one vector of rows with the given scales, and returns what that costs.
template <bool kCoupled>
HWY_INLINE Floats round_with(Floats scale, const Square& weights, const Grid& grid,
                             const Coupling* coupling, size_t lane, Square& levels) {
  const Floats inverse = hn::IfThenZeroElse(hn::Eq(scale, splat(0)), hn::Div(splat(1), scale));
  const Floats lowest = splat(grid.lowest);
  const Floats highest = splat(grid.highest);
  Floats errors[kTile];
  Floats cost = splat(0);
  for (size_t column = 0; column < kTile; ++column) {
    const Floats weight = load(&weights[column][lane]);
    Floats target = weight;
    if constexpr (kCoupled) {
      target = load(&coupling->targets[column][lane]);
      for (size_t earlier = 0; earlier < column; ++earlier) {
        target = hn::MulAdd(splat(coupling->feedback[earlier][column]), errors[earlier], target);
      }
    }
    const Floats level = hn::Round(hn::Clamp(hn::Mul(target, inverse), lowest, highest));
    store(level, &levels[column][lane]);
    const Floats miss = hn::NegMulAdd(level, scale, target);
    if constexpr (kCoupled) {
      errors[column] = hn::NegMulAdd(level, scale, weight);
      cost = hn::MulAdd(hn::Mul(miss, splat(coupling->cost[column])), miss, cost);
    } else {
      cost = hn::MulAdd(miss, miss, cost);
    }
  }
  return cost;
}

template <bool kCoupled>
void search(const Square& weights, const Grid& grid, const Coupling* coupling,
            RoundedBlock& rounded) {
  for (size_t lane = 0; lane < kTile; lane += kLanes) {
    const Floats peak = largest_weight(weights, lane);
    Floats best_scale = splat(0);
    Floats min_cost = splat(std::numeric_limits<float>::infinity());
    for (const float level : grid.peak_levels) {
      const Floats scale = round_to_f16(hn::Div(peak, splat(level)));
      const Floats cost =
          round_with<kCoupled>(scale, weights, grid, coupling, lane, rounded.levels);
      const auto is_better = hn::Lt(cost, min_cost);
      best_scale = hn::IfThenElse(is_better, scale, best_scale);
      min_cost = hn::IfThenElse(is_better, cost, min_cost);
    }
    round_with<kCoupled>(best_scale, weights, grid, coupling, lane, rounded.levels);
    store(best_scale, &rounded.scales[lane]);
  }
}

void round_block(const Square& weights, const Grid& grid, const Coupling* coupling,
                 RoundedBlock& rounded) {
  (coupling != nullptr ? search<true> : search<false>)(weights, grid, coupling, rounded);
}

}  // namespace
}  // namespace paddock::quantize::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddock::quantize {

HWY_EXPORT(add_products);
HWY_EXPORT(round_block);

void add_products(std::span<const FloatBlock> left, std::span<const FloatBlock> right,
                  Square& sums) {
  HWY_DYNAMIC_DISPATCH(add_products)(left, right, sums);
}

void round_block(const Square& weights, const Grid& grid, const Coupling* coupling,
                 RoundedBlock& rounded) {
  HWY_DYNAMIC_DISPATCH(round_block)(weights, grid, coupling, rounded);
}

}  // namespace paddock::quantize
#endif
