#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/weights/adapters/adapter_shelf.h"

namespace paddock::weights {

// What an adapter does to one module. Its tensors are read each time that it is applied.
struct ModuleUpdate {
  using Change = std::function<Tensor(const Tensor&)>;

  std::string name;  // of one of its tensors
  Change of_weight;
  Change addition;         // adds the part that does not depend on the weight; may be empty
  Change of_bias;          // may be empty
  bool adds_bias = false;  // even to a module that has none
};

struct UpdatedModule {
  std::string name;
  TensorInfo weight;           // outputs x inputs; an embedding has a row for each token
  bool is_transposed = false;  // in the checkpoint
  size_t experts = 0;          // in its layer, if it is an expert's
};

// Nothing if the adapter leaves the module alone. Throws Invalid if its tensors do not fit.
std::optional<ModuleUpdate> take_update(AdapterShelf& adapter, const UpdatedModule& module);

// The part of that for LoRA and its variants.
std::optional<ModuleUpdate> take_lora_update(AdapterShelf& adapter, const UpdatedModule& module);

// Throws Invalid, naming `found`, if the adapter lacks this tensor of the same update.
StoredTensor require_partner(AdapterShelf& adapter, const std::string& name,
                             const StoredTensor& found);

// Throws Invalid, naming `tensor`, unless it fits.
void require_fit(bool fits, const StoredTensor& tensor, const TensorInfo& weight);

// Whether left * right is a matrix of that size.
bool multiply_to(const StoredTensor& left, const StoredTensor& right, size_t rows, size_t columns);

}  // namespace paddock::weights
