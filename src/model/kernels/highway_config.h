#pragma once

// Comes before any other Highway header. Each target costs build time, so only those remain that
// our kernels gain from; the tiles also need a vector size that is known when compiling.
#define HWY_DISABLED_TARGETS                                                                   \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV | \
   HWY_NEON | HWY_SCALAR)
