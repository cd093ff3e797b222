#pragma once

#include <array>
#include <span>

#include "model/kernels/tiles.h"

// The quantizer's SIMD kernels. They work on 32 rows of a matrix at once, one row in each lane.
namespace paddock::quantize {

using kernels::FloatBlock;

// Indexed by column, then by lane.
using Square = std::array<FloatBlock, kernels::kTile>;

// sums[i][j] += the sum over k of left[k][i] * right[k][j]. The two are equally long.
void add_products(std::span<const FloatBlock> left, std::span<const FloatBlock> right,
                  Square& sums);

// The whole numbers that a type can store, and where to try putting a block's largest weight.
struct Grid {
  float lowest;
  float highest;
  std::span<const float> peak_levels;
};

// How the errors of a block's columns add up. Column j is rounded towards its target plus the sum
// over i < j of feedback[i][j] * (weight i - rounded i), and a miss costs its square times cost[j].
struct Coupling {
  const Square& targets;
  std::span<const FloatBlock, kernels::kTile> feedback;
  const FloatBlock& cost;
};

struct RoundedBlock {
  FloatBlock scales;  // each is exact in f16
  Square levels;
};

// Tries each of the grid's scales and keeps the cheapest for each row. With no coupling every
// weight is its own target and costs the same.
void round_block(const Square& weights, const Grid& grid, const Coupling* coupling,
                 RoundedBlock& rounded);

}  // namespace paddock::quantize
