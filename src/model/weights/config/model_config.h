#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "model/weights/config/architecture.h"
#include "model/weights/config/family.h"
#include "model/weights/config/rope.h"

namespace paddock::weights {

// What a checkpoint's config.json says.
struct ModelConfig {
  const Family* family = nullptr;
  std::string class_name;  // such as "LlamaForCausalLM"
  bool is_classifier = false;
  bool is_tied = false;    // the embedding may stand in for the language model's head
  int first_position = 0;  // the first token's row of the stored position embedding
  int token_types = 0;     // the kinds of segment that an encoder tells apart
  RopeSettings rope;
  double local_rope_base = 0;  // of Architecture::local_attention
  int stated_context = 0;      // which the rope's scaling may lengthen

  float query_gain = 1;          // goes into the weights of attn_q_norm
  bool keys_are_values = false;  // layers without a window have no attn_v
  int layer_input_rows = 0;      // of the per-layer embedding, if that is stated
  std::vector<int> layers_without_experts;

  // The tensors have the last word on the vocabulary's size and on the number of labels.
  Architecture architecture;
};

enum class Use {
  AsSaved,
  WithAddedClassifier,  // it gets such a head from an adapter
  AsBackbone,           // only its hidden states are wanted, so an encoder needs no head
};

// Throws Invalid, with the way out, for a model that Paddock cannot run, and lists all faulty
// settings together.
ModelConfig read_model_config(const Json& json, Use use = Use::AsSaved);

// The language model's settings, over the family's defaults.
Json text_settings(const Json& json, const Family& family);

// Null unless the weights are quantized already.
const Json& quantization_settings(const Json& json);

// Why vLLM gets a model as it is, such as "its weights are already quantized (awq)". Nothing
// for one of a family that Paddock has, with weights that are not quantized.
std::optional<std::string> why_not_convertible(const Json& json);

// Why vLLM gets a model of a family that only Paddock's other engines get quantized.
std::optional<std::string> why_only_gguf(const Json& json);

}  // namespace paddock::weights
