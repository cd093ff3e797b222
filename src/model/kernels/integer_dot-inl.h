// How each SIMD target multiplies 4-bit and 8-bit weights by 8-bit activations.
#if defined(PADDOCK_KERNELS_INTEGER_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDOCK_KERNELS_INTEGER_DOT_INL_H
#undef PADDOCK_KERNELS_INTEGER_DOT_INL_H
#else
#define PADDOCK_KERNELS_INTEGER_DOT_INL_H
#endif

#include "model/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {

inline constexpr hn::Repartition<int16_t, FloatTag> kShorts;
inline constexpr hn::Repartition<int8_t, FloatTag> kBytes;
inline constexpr hn::Repartition<uint8_t, FloatTag> kUnsignedBytes;
using Ints = hn::Vec<decltype(kInts)>;
using Shorts = hn::Vec<decltype(kShorts)>;
using Bytes = hn::Vec<decltype(kBytes)>;

// Stops the compiler from regrouping a chain of additions, which spills the tile to memory.
template <typename Vector>
HWY_INLINE Vector pinned(Vector vector) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

HWY_INLINE auto as_unsigned(Bytes bytes) { return hn::BitCast(kUnsignedBytes, bytes); }

// A Dot sums one block: `start` from the block's offset, `add` four columns at a time, `finish`.
// `block_offset` makes that offset from the block's values, summed lane by lane.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL) || HWY_TARGET == HWY_NEON_BF16

inline constexpr bool kHasDotInstruction = true;

HWY_INLINE int32_t block_offset(Ints sums) { return -8 * hn::ReduceSum(kInts, sums); }

struct NibbleDot {
  using Sum = Ints;
  static HWY_INLINE Sum start(int32_t offset) { return hn::Set(kInts, offset); }
  static HWY_INLINE Sum add(Sum sum, Bytes weights, Bytes inputs) {
#if HWY_ARCH_X86
    return pinned(hn::SumOfMulQuadAccumulate(kInts, as_unsigned(weights), inputs, sum));
#else
    return hn::SumOfMulQuadAccumulate(kInts, weights, inputs, sum);
#endif
  }
  static HWY_INLINE Ints finish(Sum sum) { return sum; }
};

struct ByteDot : NibbleDot {
#if HWY_ARCH_X86
  // VNNI wants unsigned weights, so they are raised by 128, which is 16 times the nibbles' 8.
  static HWY_INLINE Sum start(int32_t offset) { return hn::ShiftLeft<4>(hn::Set(kInts, offset)); }
  static HWY_INLINE Sum add(Sum sum, Bytes weights, Bytes inputs) {
    return NibbleDot::add(sum, hn::Xor(weights, hn::SignBit(kBytes)), inputs);
  }
#else
  static HWY_INLINE Sum start(int32_t /*offset*/) { return hn::Zero(kInts); }
#endif
};

#else

inline constexpr bool kHasDotInstruction = false;

// A lane is two 16-bit sums: of its first two columns and of its last two.
HWY_INLINE int32_t block_offset(Ints sums) {
  const auto is_second_pair = hn::TestBit(hn::Iota(kInts, 0), hn::Set(kInts, 2));
  const int32_t first = -8 * hn::ReduceSum(kInts, hn::IfThenZeroElse(is_second_pair, sums));
  const int32_t second = -8 * hn::ReduceSum(kInts, hn::IfThenElseZero(is_second_pair, sums));
  return static_cast<int32_t>(static_cast<uint16_t>(first) | static_cast<uint32_t>(second) << 16U);
}

HWY_INLINE Ints add_pairs(Shorts sums) {
  return hn::WidenMulPairwiseAdd(kInts, sums, hn::Set(kShorts, 1));
}

// 16 products of a nibble and a byte fit in 16 bits, so a block is widened only once.
struct NibbleDot {
  using Sum = Shorts;
  static HWY_INLINE Sum start(int32_t offset) {
    return hn::BitCast(kShorts, hn::Set(kInts, offset));
  }
  static HWY_INLINE Sum add(Sum sum, Bytes weights, Bytes inputs) {
    return pinned(hn::Add(sum, hn::SatWidenMulPairwiseAdd(kShorts, as_unsigned(weights), inputs)));
  }
  static HWY_INLINE Ints finish(Sum sum) { return add_pairs(sum); }
};

// The weight's sign moves to the input; two products of magnitudes then cannot saturate.
struct ByteDot {
  using Sum = Ints;
  static HWY_INLINE Sum start(int32_t /*offset*/) { return hn::Zero(kInts); }
  static HWY_INLINE Sum add(Sum sum, Bytes weights, Bytes inputs) {
    const Shorts pairs =
        hn::SatWidenMulPairwiseAdd(kShorts, as_unsigned(hn::Abs(weights)),
                                   hn::IfNegativeThenNegOrUndefIfZero(weights, inputs));
    return pinned(hn::Add(sum, add_pairs(pairs)));
  }
  static HWY_INLINE Ints finish(Sum sum) { return sum; }
};

#endif

}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
