#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// GGUF stacks the matrices of a layer's experts into one tensor with three sides, such as
// "blk.0.ffn_up_exps.weight". Everywhere else each is a tensor of its own:
// "blk.0.ffn_up_exps.7.weight".
namespace paddock::weights {

struct StackPlace {
  std::string stack;
  size_t expert = 0;
};

// Nothing for a tensor that is not an expert's.
std::optional<StackPlace> place_in_stack(std::string_view tensor);

bool is_stack(std::string_view tensor);

std::string tensor_at(const StackPlace& place);

}  // namespace paddock::weights
