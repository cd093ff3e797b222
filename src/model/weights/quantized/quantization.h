#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace paddock::weights {

// How a checkpoint's weights were quantized before Paddock got them. Modules may differ in their
// bits and groups, so these are the candidates, and each module's shapes choose among them.
struct Quantization {
  enum class Layout {
    None,
    Scaled,  // FP8 and compressed-tensors: a weight, perhaps packed, with a weight_scale
    Gptq,
    Awq,
    BitsAndBytes,
  };

  Layout layout = Layout::None;
  std::string method;  // config.json's name for it
  std::vector<int> bits;
  std::vector<size_t> group_heights;  // outputs that share a scale
  std::vector<size_t> group_widths;   // inputs that do
  bool zeros_are_one_short = false;   // as in GPTQ's first format

  // That a stored weight takes; 16 if they are not quantized.
  int fewest_bits() const;
};

// From a `quantization_config`, which may be null. Throws Invalid, with the way out, for a method
// or a layout that Paddock cannot read.
Quantization read_quantization(const Json& settings);

}  // namespace paddock::weights
