#pragma once

#include <optional>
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

// Where the norms of a sublayer f stand.
enum class NormPlacement {
  Before,  // x + f(norm(x))
  After,   // norm(x + f(x))
  Around,  // x + norm(f(norm(x)))
};

// The heads and the rope of layers with a sliding window, in a family that gives them their own.
struct LocalAttention {
  int kv_heads = 0;
  int head_size = 0;
  Rotary rotary;
};

// A query at position p is multiplied by 1 + rate * ln(1 + floor(p / period)).
struct QueryGrowth {
  float rate = 0;
  int period = 1;
};

// A mixture of experts: each token goes through the few networks that a router picks for it.
struct Experts {
  int count = 0;  // in a layer; 0 for a dense model
  int active = 0;
  int size = 0;                    // of each one's inner layer
  bool normalizes_weights = true;  // those of a token's experts add up to 1
};

// The sizes that may differ from layer to layer.
struct LayerShape {
  int kv_heads = 0;
  int head_size = 0;
  int window = 0;         // as in Architecture::sliding_windows
  bool is_local = false;  // it follows Architecture::local_attention
  int kv_layer = 0;       // whose keys and values it attends to; -1 if none fits
  int feed_forward_size = 0;
};

// What the engine must know of a model beyond which tensors it has.
struct Architecture {
  bool is_decoder = true;  // it attends backwards, and an encoder both ways

  int layers = 0;
  int hidden_size = 0;
  int feed_forward_size = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int vocabulary_size = 0;  // rows of the embedding, which may be more than the tokenizer has
  int context_length = 0;

  Norm norm = Norm::Rms;
  NormPlacement norm_placement = NormPlacement::Before;
  float norm_epsilon = 1e-5F;
  Activation activation = Activation::Silu;
  Rotary rotary;

  // For each layer, how many positions a token sees, itself included; 0 is all. May be empty.
  std::vector<int> sliding_windows;
  std::optional<LocalAttention> local_attention;

  // So many layers at the end make no keys and values. Each reads those of the last layer that does
  // and that has the same window.
  int shared_kv_layers = 0;

  std::optional<float> attention_scale;  // in place of 1 / sqrt(head size)
  QueryGrowth query_growth;
  bool normalizes_values = false;  // then a layer without attn_v makes its values with attn_k

  std::vector<int> feed_forward_sizes;  // for each layer, if they differ
  Experts experts;

  int layer_input_size = 0;  // of the embedding that each layer has of a token for itself
  float embedding_scale = 1;
  float logit_cap = 0;  // if not 0, a logit x becomes cap * tanh(x / cap)

  // A sequence classifier's classes. Empty for a language model.
  std::vector<std::string> labels;
  Activation pooler_activation = Activation::Tanh;

  LayerShape layer(int index) const;
  int kv_layers() const { return layers - shared_kv_layers; }
};

}  // namespace paddock::weights
