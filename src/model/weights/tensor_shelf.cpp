#include "model/weights/tensor_shelf.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/config/family.h"

namespace paddock::weights {
namespace {

// What wraps a model's own modules, beside its family's name.
constexpr auto kWrappers = std::to_array<std::string_view>(
    {"_orig_mod", "base_model", "language_model", "model", "module", "transformer"});

constexpr auto kUnusedParts = std::to_array<std::string_view>(
    {"cls.", "lm_head.", "multi_modal_projector.", "pooler.", "vision_tower.", "vocab_"});
constexpr auto kBuffers = std::to_array<std::string_view>(
    {".attn.bias", ".attn.masked_bias", ".inv_freq", ".position_ids", ".token_type_ids"});

std::string plain_name(std::string_view name) {
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
    const std::string_view first = name.substr(0, dot);
    if (!std::ranges::contains(kWrappers, first) &&
        find_family(&Family::model_type, first) == nullptr) {
      break;
    }
    name.remove_prefix(dot + 1);
  }
  const std::string module(name.substr(0, name.rfind('.')));
  if (name.ends_with(".gamma")) return module + ".weight";
  if (name.ends_with(".beta")) return module + ".bias";
  return std::string(name);
}

bool is_known_to_be_unused(std::string_view name) {
  if (name.contains(".lora_") && !name.contains("vision_tower")) return false;
  return std::ranges::any_of(kUnusedParts, [&](auto part) { return name.starts_with(part); }) ||
         std::ranges::any_of(kBuffers, [&](auto buffer) { return name.ends_with(buffer); });
}

}  // namespace

TensorShelf::TensorShelf(std::span<const Path> files) {
  for (const Path& file : files) {
    for (const StoredTensor& tensor : read_safetensors(file)) {
      const auto [place, is_new] = tensors_.emplace(plain_name(tensor.name), tensor);
      if (is_new) continue;
      fail(ErrorKind::Invalid, "tensor {} is in both {} and {}; save the model to an empty folder",
           excerpt(tensor.name), place->second.file->path().filename().string(),
           file.filename().string());
    }
  }
}

std::optional<StoredTensor> TensorShelf::take(const std::string& name) {
  auto node = tensors_.extract(name);
  if (!node) return {};
  return std::move(node.mapped());
}

void TensorShelf::alias(const std::string& name, const std::string& other_name) {
  if (const auto found = tensors_.find(name); found != tensors_.end()) {
    tensors_.try_emplace(other_name, found->second);
  }
}

std::vector<std::string> TensorShelf::leftovers() const {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : tensors_) {
    if (!is_known_to_be_unused(name)) names.push_back(tensor.name);
  }
  return names;
}

}  // namespace paddock::weights
