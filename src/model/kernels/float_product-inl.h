// The floating-point product behind both attention and unquantized weights.
#if defined(PADDOCK_KERNELS_FLOAT_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDOCK_KERNELS_FLOAT_PRODUCT_INL_H
#undef PADDOCK_KERNELS_FLOAT_PRODUCT_INL_H
#else
#define PADDOCK_KERNELS_FLOAT_PRODUCT_INL_H
#endif

#include <algorithm>

#include "model/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {

// Two sums for each row, two vectors of the right side and one of the left fill the registers.
inline constexpr size_t kFloatRows = HWY_REGISTERS >= 32 ? 12 : 6;

// left (rows x depth) times right (depth x 32), each sum taken in order of depth.
template <typename Stored>
struct FloatProduct {
  const FloatBlock* left;  // block b of row r is at [b * left_stride + r]
  size_t left_stride;
  const Stored* right;
  size_t depth;
  const void* upcoming;  // as many bytes as `right` has are prefetched from here
};

enum class Sums { Replace, Add };

// The columns from `column` on in each half of the tile.
template <size_t kRows, typename Stored>
HWY_NOINLINE void multiply_slice(const FloatProduct<Stored>& product, size_t first_row,
                                 size_t column, Sums mode, FloatBlock* sums) {
  Floats low[kRows];
  Floats high[kRows];
  PADDOCK_UNROLLED for (size_t row = 0; row < kRows; ++row) {
    low[row] = mode == Sums::Add ? load(&sums[row][column]) : splat(0);
    high[row] = mode == Sums::Add ? load(&sums[row][column + kHalfTile]) : splat(0);
  }
  const Stored* right = product.right + column;
  const Stored* upcoming = static_cast<const Stored*>(product.upcoming) + column;
  const FloatBlock* left = product.left + first_row;
  for (size_t done = 0; done < product.depth; done += kTile, left += product.left_stride) {
    const size_t steps = std::min(kTile, product.depth - done);
    for (size_t step = 0; step < steps; ++step, right += kTile, upcoming += kTile) {
      __builtin_prefetch(upcoming);
      const Floats right_low = load(right);
      const Floats right_high = load(right + kHalfTile);
      PADDOCK_UNROLLED for (size_t row = 0; row < kRows; ++row) {
        const Floats factor = splat(left[row][step]);
        low[row] = hn::MulAdd(factor, right_low, low[row]);
        high[row] = hn::MulAdd(factor, right_high, high[row]);
      }
    }
  }
  PADDOCK_UNROLLED for (size_t row = 0; row < kRows; ++row) {
    store(low[row], &sums[row][column]);
    store(high[row], &sums[row][column + kHalfTile]);
  }
}

template <typename Stored>
void multiply_floats(const FloatProduct<Stored>& product, size_t rows, Sums mode,
                     FloatBlock* sums) {
  for (size_t first = 0; first < rows; first += kFloatRows) {
    with_constant<kFloatRows>(std::min(kFloatRows, rows - first), [&]<size_t kRows>() HWY_ATTR {
      for (size_t column = 0; column < kHalfTile; column += kLanes) {
        multiply_slice<kRows>(product, first, column, mode, sums + first);
      }
    });
  }
}

}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
