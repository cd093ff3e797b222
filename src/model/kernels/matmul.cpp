#include "model/kernels/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "model/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/kernels/matmul.cpp"
#include <hwy/foreach_target.h>
// The rest is compiled once for each target.
#include "model/kernels/float_product-inl.h"
#include "model/kernels/integer_dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kTokensAtOnce = HWY_REGISTERS >= 32 ? 8 : 4;
constexpr size_t kTilesInL1 = 18;
constexpr size_t kCacheLine = 64;

// A Q4Tile with a byte for each nibble.
struct UnpackedTile : Q8Tile {};

// The same four columns of rows r, r + 1, ... and of rows r + 16, r + 17, ...
struct Weights {
  Bytes low;
  Bytes high;
};

HWY_INLINE Weights weights_of(const Q4Tile& tile, size_t group, size_t row) {
  const auto pairs = hn::Load(kUnsignedBytes, &tile.nibbles[group][row * kLaneColumns]);
  return {hn::BitCast(kBytes, hn::And(pairs, hn::Set(kUnsignedBytes, 15))),
          hn::BitCast(kBytes, hn::ShiftRight<4>(pairs))};
}

HWY_INLINE Weights weights_of(const Q8Tile& tile, size_t group, size_t row) {
  return {hn::Load(kBytes, &tile.values[group][row * kLaneColumns]),
          hn::Load(kBytes, &tile.values[group][(row + kHalfTile) * kLaneColumns])};
}

HWY_INLINE Bytes inputs_of(const QuantizedBlock& block, size_t group) {
  int32_t columns = 0;
  std::memcpy(&columns, &block.values[group * kLaneColumns], kLaneColumns);
  return hn::BitCast(kBytes, hn::Set(kInts, columns));
}

HWY_INLINE Floats scales_of(const std::array<uint16_t, kTile>& scales, size_t row) {
  return load(reinterpret_cast<const hwy::float16_t*>(&scales[row]));
}

// Spreads the fetching of the next weights evenly over the arithmetic on these.
struct Prefetcher {
  const std::byte* next;
  size_t lines_per_tile;

  HWY_INLINE void step() {
    for (size_t line = 0; line < lines_per_tile; ++line, next += kCacheLine) {
      __builtin_prefetch(next, 0, 2);
    }
  }
};

template <size_t kTokens, typename Tile>
HWY_NOINLINE void accumulate_slice(std::span<const Tile> tiles, size_t row,
                                   const QuantizedBlock* inputs, size_t input_stride,
                                   FloatBlock* HWY_RESTRICT sums, Prefetcher prefetcher) {
  using Dot = std::conditional_t<std::is_same_v<Tile, Q8Tile>, ByteDot, NibbleDot>;
  for (const Tile& tile : tiles) {
    prefetcher.step();
    typename Dot::Sum low[kTokens];
    typename Dot::Sum high[kTokens];
    PADDOCK_UNROLLED for (size_t token = 0; token < kTokens; ++token) {
      low[token] = high[token] = Dot::start(inputs[token].offset);
    }
    PADDOCK_UNROLLED for (size_t group = 0; group < kLaneGroups; ++group) {
      const Weights weights = weights_of(tile, group, row);
      PADDOCK_UNROLLED for (size_t token = 0; token < kTokens; ++token) {
        const Bytes columns = inputs_of(inputs[token], group);
        low[token] = Dot::add(low[token], weights.low, columns);
        high[token] = Dot::add(high[token], weights.high, columns);
      }
    }
    const Floats low_scales = scales_of(tile.scales, row);
    const Floats high_scales = scales_of(tile.scales, row + kHalfTile);
    PADDOCK_UNROLLED for (size_t token = 0; token < kTokens; ++token) {
      const auto add = [&](typename Dot::Sum dot, Floats scales, float* sum) HWY_ATTR {
        const Floats scale = hn::Mul(scales, splat(inputs[token].scale));
        store(hn::MulAdd(hn::ConvertTo(kFloats, Dot::finish(dot)), scale, load(sum)), sum);
      };
      add(low[token], low_scales, &sums[token][row]);
      add(high[token], high_scales, &sums[token][row + kHalfTile]);
    }
    inputs += input_stride;
  }
}

template <typename Tile>
void accumulate(std::span<const Tile> tiles, const QuantizedBlock* inputs, size_t tokens,
                FloatBlock* sums, const std::byte* next, size_t next_tile_bytes) {
  const size_t passes = hwy::DivCeil(tokens, kTokensAtOnce) * (kHalfTile / kLanes);
  const size_t lines = next_tile_bytes / kCacheLine;
  const size_t lines_per_pass = hwy::DivCeil(lines, passes);
  size_t fetched = 0;
  for (size_t first = 0; first < tokens; first += kTokensAtOnce) {
    for (size_t row = 0; row < kHalfTile; row += kLanes) {
      const Prefetcher prefetcher{next + fetched * tiles.size() * kCacheLine,
                                  std::min(lines_per_pass, lines - fetched)};
      fetched += prefetcher.lines_per_tile;
      const size_t count = std::min(kTokensAtOnce, tokens - first);
      with_constant<kTokensAtOnce>(count, [&]<size_t kTokens>() HWY_ATTR {
        accumulate_slice<kTokens>(tiles, row, inputs + first, tokens, sums + first, prefetcher);
      });
    }
  }
}

void unpack(const Q4Tile& tile, UnpackedTile& unpacked) {
  unpacked.scales = tile.scales;
  PADDOCK_UNROLLED for (size_t group = 0; group < kLaneGroups; ++group) {
    for (size_t row = 0; row < kHalfTile; row += kLanes) {
      const Weights weights = weights_of(tile, group, row);
      hn::Store(weights.low, kBytes, &unpacked.values[group][row * kLaneColumns]);
      hn::Store(weights.high, kBytes, &unpacked.values[group][(row + kHalfTile) * kLaneColumns]);
    }
  }
}

template <typename Tile>
void multiply_tiles(const std::byte* panel, const InputGroup& input, FloatBlock* sums,
                    const std::byte* next_panel) {
  const std::span all(reinterpret_cast<const Tile*>(panel), input.columns / kTile);
  const size_t run = hwy::DivCeil(all.size(), hwy::DivCeil(all.size(), kTilesInL1));
  for (size_t first = 0; first < all.size(); first += run) {
    const auto tiles = all.subspan(first, std::min(run, all.size() - first));
    const size_t end = first + tiles.size();
    const std::byte* next = end < all.size() ? panel + end * sizeof(Tile) : next_panel;
    const QuantizedBlock* inputs = input.quantized + first * input.tokens;

    // Without a dot instruction the vector units are the limit, so nibbles are unpacked just once.
    if constexpr (std::is_same_v<Tile, Q4Tile> && !kHasDotInstruction) {
      if (input.tokens > 2 * kTokensAtOnce) {
        std::array<UnpackedTile, kTilesInL1> unpacked;
        for (size_t i = 0; i < tiles.size(); ++i) unpack(tiles[i], unpacked[i]);
        accumulate(std::span<const UnpackedTile>(unpacked.data(), tiles.size()), inputs,
                   input.tokens, sums, next, sizeof(Tile));
        continue;
      }
    }
    accumulate(tiles, inputs, input.tokens, sums, next, sizeof(Tile));
  }
}

template <typename Stored>
void multiply_columns(const std::byte* panel, const InputGroup& input, FloatBlock* sums,
                      const std::byte* next_panel) {
  constexpr size_t kColumnsInL1 = 4 * kTile;
  const auto* columns = reinterpret_cast<const Stored*>(panel);
  for (size_t first = 0; first < input.columns; first += kColumnsInL1) {
    const size_t end = std::min(first + kColumnsInL1, input.columns);
    const void* next = columns + end * kTile;
    const FloatProduct<Stored> product{.left = input.floats + first / kTile * input.tokens,
                                       .left_stride = input.tokens,
                                       .right = columns + first * kTile,
                                       .depth = end - first,
                                       .upcoming = end < input.columns ? next : next_panel};
    multiply_floats(product, input.tokens, Sums::Add, sums);
  }
}

void multiply(Panel panel, const FloatBlock& bias, const InputGroup& input, FloatBlock* sums,
              const std::byte* next) {
  for (size_t token = 0; token < input.tokens; ++token) {
    PADDOCK_UNROLLED for (size_t row = 0; row < kTile; row += kLanes) {
      store(load(&bias[row]), &sums[token][row]);
    }
  }
  switch (panel.type) {
    case WeightType::Q4:
      return multiply_tiles<Q4Tile>(panel.data, input, sums, next);
    case WeightType::Q8:
      return multiply_tiles<Q8Tile>(panel.data, input, sums, next);
    case WeightType::F32:
      return multiply_columns<float>(panel.data, input, sums, next);
    case WeightType::F16:
      return multiply_columns<hwy::float16_t>(panel.data, input, sums, next);
    case WeightType::Bf16:
      return multiply_columns<hwy::bfloat16_t>(panel.data, input, sums, next);
  }
}

HWY_INLINE void quantize_block(const float* values, QuantizedBlock& block) {
  Floats largest = splat(1e-30F);  // so that a block of zeros has a scale to divide by
  Floats poison = splat(0);        // NaN if any value is not finite, which rounding would hide
  PADDOCK_UNROLLED for (size_t i = 0; i < kTile; i += kLanes) {
    largest = hn::Max(largest, hn::Abs(load(values + i)));
    poison = hn::MulAdd(load(values + i), splat(0), poison);
  }
  largest = hn::MaxOfLanes(kFloats, largest);
  const bool is_finite = hn::AllFalse(kFloats, hn::IsNaN(poison));
  block.scale = is_finite ? hn::GetLane(largest) * (1.0F / 127) : NAN;

  const Floats factor = hn::Div(splat(127), largest);
  const hn::Rebind<int8_t, FloatTag> narrow;
  Ints sums = hn::Zero(kInts);
  PADDOCK_UNROLLED for (size_t i = 0; i < kTile; i += kLanes) {
    const Ints rounded = hn::NearestInt(hn::Mul(load(values + i), factor));
    hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, &block.values[i]);
    sums = hn::Add(sums, rounded);
  }
  block.offset = is_finite ? block_offset(sums) : 0;
}

void quantize_blocks(std::span<const float> values, QuantizedBlock* blocks, size_t stride) {
  for (size_t block = 0; block < values.size() / kTile; ++block) {
    quantize_block(&values[block * kTile], blocks[block * stride]);
  }
}

}  // namespace
}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddock::kernels {

HWY_EXPORT(quantize_blocks);
HWY_EXPORT(multiply);

void quantize_blocks(std::span<const float> values, QuantizedBlock* blocks, size_t stride) {
  HWY_DYNAMIC_DISPATCH(quantize_blocks)(values, blocks, stride);
}

void multiply(Panel panel, const FloatBlock& bias, const InputGroup& input, FloatBlock* sums,
              const std::byte* next) {
  HWY_DYNAMIC_DISPATCH(multiply)(panel, bias, input, sums, next);
}

}  // namespace paddock::kernels
#endif
