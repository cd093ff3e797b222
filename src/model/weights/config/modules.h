#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "model/weights/config/model_config.h"

// Which of its family's modules a configuration calls for, and their shapes.
namespace paddock::weights {

// Those outside the layers, token_embd first.
std::vector<Module> outer_modules(const ModelConfig& config);

// Those of a layer, with one for each expert's matrix, such as "ffn_up_exps.7".
std::vector<Module> layer_modules(const ModelConfig& config, int layer);

// Those that a layer may have been saved with and never runs.
std::vector<Module> idle_modules(const ModelConfig& config, int layer);

struct ModuleShape {
  size_t rows;  // 0 where the configuration leaves it to the tensor
  size_t columns;
};

// Of the weight of a module such as "blk.3.attn_q".
ModuleShape shape_of_module(std::string_view module, const ModelConfig& config);

}  // namespace paddock::weights
