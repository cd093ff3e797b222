#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"
#include "model/weights/tensor.h"

namespace paddock::weights {

// What a PEFT adapter's adapter_config.json says.
struct LoraConfig {
  std::string base_model;  // a repository or a folder; may be empty
  std::string base_revision;
  bool adds_classifier = false;

  double alpha = 8;
  std::map<std::string, double> alpha_by_module;  // by the end of a module's name
  bool is_rank_stabilized = false;

  // What multiplies the product of a module's two factors.
  float scale(std::string_view module, size_t rank) const;
};

// Throws Invalid for any other kind of adapter, and for a variant that Paddock cannot merge.
LoraConfig read_lora_config(const Json& json);

// What an adapter does to one matrix: it adds scale * left * right.
struct LoraUpdate {
  Tensor left;   // rows x rank
  Tensor right;  // rank x columns
  float scale = 1;
  std::optional<Tensor> row_lengths;  // DoRA: each row is then stretched to this length
};

// The updated matrix, in f32.
Tensor merge(const Tensor& matrix, const LoraUpdate& update, int threads);

}  // namespace paddock::weights
