#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/weights/safetensors.h"

namespace paddock::weights {

// The tensors of some safetensors files, by names that leave out what depends on how a model was
// saved: "base_model.model.model.norm.weight" and "model.norm.weight" are both "norm.weight".
class TensorShelf {
 public:
  // Throws Invalid for a damaged file, and for a tensor that is there twice.
  explicit TensorShelf(std::span<const Path> files);

  std::optional<StoredTensor> take(const std::string& name);

  // Offers the tensor called `name`, if any, as `other_name` too, unless that is taken.
  void alias(const std::string& name, const std::string& other_name);

  // The stored names of what nobody took, apart from buffers and parts that are known to be unused.
  std::vector<std::string> leftovers() const;

 private:
  std::map<std::string, StoredTensor> tensors_;
};

}  // namespace paddock::weights
