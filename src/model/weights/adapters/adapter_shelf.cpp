#include "model/weights/adapters/adapter_shelf.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace paddock::weights {
namespace {

// "default" is the adapter's own name, which a trainer that saves the raw state leaves in.
constexpr auto kPeftWrappers = std::to_array<std::string_view>(
    {"default", "ln_tuning_layers", "modules_to_save", "original_module", "token_adapter"});

std::string without_peft_wrappers(std::string_view name) {
  std::string bare;
  for (const std::string_view part : split(name, '.')) {
    if (std::ranges::contains(kPeftWrappers, part)) continue;
    if (!bare.empty()) bare += '.';
    bare += part;
  }
  return bare;
}

}  // namespace

// When peft saves the embeddings too, it writes a trained copy under two names. The first counts.
AdapterShelf::AdapterShelf(const Adapter& adapter)
    : config(adapter.config), threads(adapter.threads) {
  for (const StoredTensor& tensor : read_safetensors(adapter.file)) {
    const std::string name = without_peft_wrappers(plain_name(tensor.name));
    // Updates of two parameters of one module also nest, and are not frozen.
    const bool is_wrapped =
        name.ends_with(".base_layer.weight") || name.ends_with(".base_layer.bias");
    if (is_wrapped || tensor.name.contains(".original_module.")) {
      frozen.shelf().add(replace_all(name, ".base_layer", ""), tensor);
    } else {
      trained.shelf().add(name, tensor);
    }
  }
}

std::string whole_module_name(const StoredTensor& tensor, std::string_view first_own_part) {
  constexpr std::string_view kPeftModel = "base_model.model.";
  std::string name = replace_all(without_training_wrappers(tensor.name), ".base_layer", "");
  if (const size_t at = name.find(kPeftModel); at != std::string::npos) {
    name.erase(0, at + kPeftModel.size());
  }
  return name.substr(0, name.rfind(first_own_part));
}

bool is_listed(const std::vector<std::string>& endings, std::string_view name) {
  return std::ranges::any_of(
      endings, [&](const std::string& ending) { return name.ends_with(plain_name(ending)); });
}

}  // namespace paddock::weights
