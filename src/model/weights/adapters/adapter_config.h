#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "model/weights/adapters/module_patterns.h"

namespace paddock::weights {

// What a peft adapter's adapter_config.json says.
struct AdapterConfig {
  // `Whole` has only whole tensors or rows, to take the place of the base's.
  enum class Kind { Lora, AdaLora, Ia3, LoHa, LoKr, Vera, Whole };

  // What LoRA's first factors were taken out of the base for. peft does so again when it loads.
  enum class Start { KeepsBase, Pissa, Olora };

  Kind kind = Kind::Lora;
  Start start = Start::KeepsBase;
  std::string base_model;  // a repository or a folder; may be empty
  std::string base_revision;
  bool adds_classifier = false;

  double alpha = 8;
  double rank = 8;  // AdaLoRA's is the one that it began with
  ModulePatterns alphas;
  ModulePatterns ranks;
  bool is_rank_stabilized = false;

  std::vector<std::string> modules_to_save;
  bool keeps_tie = false;  // a head that is tied follows all that is done to the embedding
  std::vector<std::string> target_parameters;
  bool has_early_expert_layout = false;  // that of peft before 0.19.1, with the factors swapped
  std::map<std::string, std::vector<size_t>> trained_tokens;  // by module, or "" for the embedding
  std::vector<int> source_layers;  // the base's layer for each of the model's; empty if the same

  // What multiplies the update of a module, which has its whole name.
  float scale(std::string_view module, double own_rank) const;
};

// Throws Invalid, naming the setting and the way out, for an adapter that Paddock cannot merge.
AdapterConfig read_adapter_config(const Json& json);

// Gives the base's config.json the layers that the adapter makes of its own.
void replicate_layers(const AdapterConfig& adapter, Json& base_config);

struct Adapter {
  AdapterConfig config;
  Path file;
  int threads = 1;  // that merge it
};

}  // namespace paddock::weights
