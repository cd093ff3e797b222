#pragma once

#include <cstddef>
#include <span>

#include "model/kernels/panel.h"
#include "model/kernels/tiles.h"

namespace paddock::kernels {

// The inputs of a few tokens to one matrix. Block b of token t is at [b * tokens + t].
struct InputGroup {
  size_t tokens = 0;
  size_t columns = 0;
  const QuantizedBlock* quantized = nullptr;  // read by quantized panels
  const FloatBlock* floats = nullptr;         // read by the others
};

// Rounds each 32 values to 8 bits and one scale, writing to every `stride`th block.
void quantize_blocks(std::span<const float> values, QuantizedBlock* blocks, size_t stride);

// sums[token][row] = bias[row] + panel[row] . input[token]
//
// A token's result does not depend on the others in its group. Meanwhile `next`, the panel that
// the caller will use after this one, is fetched into the cache.
void multiply(Panel panel, const FloatBlock& bias, const InputGroup& input, FloatBlock* sums,
              const std::byte* next);

}  // namespace paddock::kernels
