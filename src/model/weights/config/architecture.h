#pragma once

#include <string>
#include <vector>

#include "model/kernels/elementwise.h"

namespace paddock::weights {

using kernels::Activation;
using kernels::Norm;

// Rotary position embedding, with every kind of scaling already applied.
struct Rotary {
  using Pairs = kernels::RotaryPairs;

  Pairs pairs = Pairs::Adjacent;
  std::vector<float> frequencies;  // radians per position for each pair; empty for no rotation
  float magnitude = 1;             // multiplies the sines and cosines, as YaRN does
};

// What the engine must know of a model beyond which tensors it has.
struct Architecture {
  // A decoder attends backwards and normalises before each sublayer. An encoder attends both ways
  // and normalises after.
  bool is_decoder = true;

  int layers = 0;
  int hidden_size = 0;
  int feed_forward_size = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int vocabulary_size = 0;  // rows of the embedding, which may be more than the tokenizer has
  int context_length = 0;

  Norm norm = Norm::Rms;
  float norm_epsilon = 1e-5F;
  Activation activation = Activation::Silu;
  Rotary rotary;

  // For each layer, how many positions a token sees, itself included; 0 is all. May be empty.
  std::vector<int> sliding_windows;

  // A sequence classifier's classes. Empty for a language model.
  std::vector<std::string> labels;
  Activation pooler_activation = Activation::Tanh;
};

}  // namespace paddock::weights
