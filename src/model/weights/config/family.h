#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json/json.h"
#include "model/weights/config/architecture.h"

namespace paddock::weights {

struct ModelConfig;

// What a family calls each setting in config.json.
struct ConfigKeys {
  std::string_view layers = "num_hidden_layers";
  std::string_view hidden_size = "hidden_size";
  std::string_view feed_forward_size = "intermediate_size";
  std::string_view heads = "num_attention_heads";
  std::string_view context_length = "max_position_embeddings";
  std::string_view norm_epsilon = "rms_norm_eps";
  std::string_view activation = "hidden_act";
};

// Which models of a family, and which of their layers, have a module.
enum class Presence {
  Always,
  WithOwnKeys,
  WithOwnValues,
  WithLayerInputs,
  WithoutExperts,
  WithExperts,
  ForEachExpert,  // whose number stands for the "*" in its source's name
};

// A layer with a ".weight" and perhaps a ".bias".
struct Module {
  std::string gguf_name;
  std::string source_name;  // without the model's own prefix, such as "model."
  Presence presence = Presence::Always;
  bool is_bare = false;  // it is a single vector, and both names are whole
};

// Which layers have a sliding window, unless `layer_types` lists them.
enum class Windows {
  Never,
  Everywhere,
  IfEnabled,
  Alternating,  // all but every nth, and those have Architecture::local_attention
};
inline constexpr int kLocalPeriod = 6;  // that n, where a model does not say

// How one kind of Hugging Face model maps onto GGUF and the engine. The defaults are Llama's.
struct Family {
  std::string_view model_type;  // config.json's name for it
  std::string_view gguf_name;   // families that share one differ only in their checkpoints

  // Of a model that also sees images: the family of the text half, which is all that is used.
  std::string_view text_model_type;

  // How the name of vLLM's class for it begins. If it is empty, nothing is quantized for vLLM: a
  // decoder passes through as it is, and an encoder stays on the CPU.
  std::string_view vllm_class;
  std::string_view wrapper = "model";  // comes before the names of all modules but the heads

  ConfigKeys keys;
  std::string_view defaults = "{}";  // JSON: what transformers assumes where a config is silent
  std::vector<std::string_view> ignored_keys;  // that transformers reads for related families only

  // Reads the rope, and the settings that only this family has. The sizes have been read by then.
  void (*read_settings)(const Json& settings, Problems& problems, ModelConfig& config) = nullptr;

  // Sets what no file states, as it follows from the sizes.
  void (*complete)(Architecture& model) = nullptr;

  bool is_decoder = true;
  Norm norm = Norm::Rms;
  NormPlacement norm_placement = NormPlacement::Before;
  Activation activation = Activation::Silu;
  Activation pooler_activation = Activation::Tanh;
  std::optional<Rotary::Pairs> rotary = Rotary::Pairs::Adjacent;  // as laid out in GGUF
  Windows windows = Windows::Never;
  bool stores_transposed = false;      // a layer's matrices are saved as inputs x outputs
  bool stores_norms_less_one = false;  // a norm multiplies by 1 + its saved weight
  bool positions_follow_pad = false;   // the first token's position is the pad token's id plus 1

  std::vector<Module> modules;     // outside the layers, token_embd first
  std::string_view layer_prefix;   // comes before a layer's number
  std::vector<Module> layer;       // inside each
  std::vector<Module> classifier;  // in place of the language model's head
};

std::span<const Family> families();

// The first family with this value in that field, or null.
const Family* find_family(std::string_view Family::* field, std::string_view value);

}  // namespace paddock::weights
