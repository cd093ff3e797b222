#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/weights/safetensors.h"

namespace paddock::weights {

// Without the parts that torch.compile, FSDP and activation checkpointing put anywhere in a name.
std::string without_training_wrappers(std::string_view name);

// Without all that depends on how a model was saved: "base_model.model.model.norm.weight" and
// "model.norm.weight" are both "norm.weight".
std::string plain_name(std::string_view stored_name);

// Stored tensors by their plain names. It remembers which have been taken.
class TensorShelf {
 public:
  TensorShelf() = default;

  // Throws Invalid for a damaged file, and for a tensor that is there twice.
  explicit TensorShelf(std::span<const Path> files);

  // Does nothing, and returns false, if there is one of that name.
  bool add(std::string name, const StoredTensor& tensor);

  const StoredTensor* find(const std::string& name) const;

  // A tensor may be taken again.
  std::optional<StoredTensor> take(const std::string& name);

  // The plain names that begin with `prefix`, in order.
  std::vector<std::string> names(const std::string& prefix = "") const;

  // The stored names of those that nobody took, apart from buffers and parts that are known to be
  // unused.
  std::vector<std::string> leftovers(const std::string& prefix = "") const;

 private:
  struct Entry {
    StoredTensor tensor;
    bool is_taken = false;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace paddock::weights
