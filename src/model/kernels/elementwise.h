#pragma once

#include <cstddef>
#include <span>

#include "model/kernels/tiles.h"

namespace paddock::kernels {

enum class Norm { Rms, Layer };
enum class Activation { Silu, Gelu, GeluTanh, Relu, Tanh };

// Which dimensions rotate together: (2i, 2i + 1), or (i, i + the number of pairs).
enum class RotaryPairs { Adjacent, Halves };

struct NormWeights {
  Norm kind;
  float epsilon;
  std::span<const float> scale;
  std::span<const float> bias;  // may be empty
};

// Reads and writes weights.scale.size() values; `output` may be `input`.
void normalize(const NormWeights& weights, const float* input, float* output);

// values = activation(values), times `factors` unless that is null.
void activate(Activation activation, std::span<float> values, const float* factors);

void scale(std::span<float> values, float factor);

// sums += factor * values
void add_scaled(std::span<const float> values, float factor, float* sums);

// Rotates the first cosines.size() values. Both tables have an entry for each value, and the sine
// is negated for the first of a pair.
void rotate(RotaryPairs pairs, std::span<const float> cosines, const float* sines, float* values);

enum class Write { Replace, Add };

// Writes the first `columns` values of each block to a row of `output`.
void write_blocks(std::span<const FloatBlock> blocks, size_t columns, Write mode, float* output,
                  size_t stride);

}  // namespace paddock::kernels
