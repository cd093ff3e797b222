#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/rounding.h"
#include "model/cpu/matrix.h"
#include "model/kernels/matmul.h"

namespace paddock::cpu {

// Quantized weights multiply quantized inputs, and all others floats.
struct InputForms {
  bool quantized = false;
  bool floats = false;

  InputForms operator|(InputForms other) const {
    return {quantized || other.quantized, floats || other.floats};
  }
};

// Tokens' inputs to a linear layer, laid out as the kernels read them. Threads may fill different
// rows or blocks at once.
class LinearInput {
 public:
  // Weights are read once for this many tokens.
  static constexpr size_t kGroupTokens = 64;

  void reshape(size_t tokens, size_t columns, InputForms forms);

  size_t tokens() const { return tokens_; }
  size_t groups() const { return divide_up(tokens_, kGroupTokens); }
  kernels::InputGroup group(size_t index) const;

  void set_row(size_t token, const float* values);

  // The same 32 columns of every token in a group.
  void set_block(size_t group, size_t block, std::span<const kernels::FloatBlock> values);

  // Becomes a copy of some tokens of another input, which must have these forms.
  void gather(const LinearInput& source, std::span<const uint32_t> tokens, InputForms forms);

  // Needs the float form.
  void copy_to(Matrix& matrix) const;

 private:
  size_t group_size(size_t group) const;
  size_t index_of(size_t token, size_t block) const;

  size_t tokens_ = 0;
  size_t columns_ = 0;
  InputForms forms_;
  std::vector<kernels::QuantizedBlock> quantized_;  // groups x blocks x tokens of the group
  std::vector<kernels::FloatBlock> floats_;         // likewise
};

}  // namespace paddock::cpu
