#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/weights/adapters/adapter_config.h"
#include "model/weights/module_reader.h"

namespace paddock::weights {

// An adapter's tensors, by their plain names without the parts that peft's wrappers add.
struct AdapterShelf {
  // Throws Invalid for a damaged file.
  explicit AdapterShelf(const Adapter& adapter);

  AdapterConfig config;
  int threads;
  ModuleReader trained;  // updates, and whole tensors
  ModuleReader frozen;   // the base's own as training saw them, such as a grown embedding
};

// The module's name as peft's patterns see it, from that of one of its tensors.
std::string whole_module_name(const StoredTensor& tensor, std::string_view first_own_part);

// Whether one of peft's lists of modules, which go by the ends of names, has this one.
bool is_listed(const std::vector<std::string>& endings, std::string_view name);

}  // namespace paddock::weights
