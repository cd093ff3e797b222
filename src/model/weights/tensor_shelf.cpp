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
    {"base_model", "language_model", "model", "module", "transformer"});
constexpr auto kTrainingWrappers = std::to_array<std::string_view>(
    {"_checkpoint_wrapped_module.", "_fsdp_wrapped_module.", "_orig_mod."});

constexpr auto kOtherModalities = std::to_array<std::string_view>(
    {"audio_tower.", "embed_audio.", "embed_vision.", "multi_modal_projector.", "vision_embedder.",
     "vision_tower."});
constexpr auto kOtherHeads =
    std::to_array<std::string_view>({"cls.", "lm_head.", "pooler.", "vocab_"});
constexpr auto kBuffers = std::to_array<std::string_view>(
    {".attn.bias", ".attn.masked_bias", ".inv_freq", ".position_ids", ".token_type_ids"});

// A quantized model's settings for rounding activations and the KV cache.
constexpr auto kActivationScales = std::to_array<std::string_view>(
    {"activation_scale", ".input_scale", ".input_scale_ub", ".input_zero_point", ".k_scale",
     ".k_zero_point", ".kv_scale", ".output_scale", ".q_scale", ".v_scale", ".v_zero_point"});

bool is_known_to_be_unused(std::string_view name) {
  const auto begins = [&](std::string_view part) { return name.starts_with(part); };
  const auto ends = [&](std::string_view part) { return name.ends_with(part); };
  if (std::ranges::any_of(kOtherModalities, begins)) return true;
  // A whole head may be spare, but an adapter's change to one was trained for a reason.
  const bool is_whole = !name.contains(".lora_") && (ends(".weight") || ends(".bias"));
  return (is_whole && std::ranges::any_of(kOtherHeads, begins)) ||
         std::ranges::any_of(kBuffers, ends) || std::ranges::any_of(kActivationScales, ends);
}

}  // namespace

std::string without_training_wrappers(std::string_view name) {
  std::string bare(name);
  for (const std::string_view wrapper : kTrainingWrappers) bare = replace_all(bare, wrapper, "");
  return bare;
}

std::string plain_name(std::string_view stored_name) {
  const std::string bare = without_training_wrappers(stored_name);
  std::string_view name = bare;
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

TensorShelf::TensorShelf(std::span<const Path> files) {
  for (const Path& file : files) {
    for (const StoredTensor& tensor : read_safetensors(file)) {
      const std::string name = plain_name(tensor.name);
      if (add(name, tensor)) continue;
      fail(ErrorKind::Invalid, "tensor {} is in both {} and {}; save the model to an empty folder",
           excerpt(tensor.name), entries_.at(name).tensor.file->path().filename().string(),
           file.filename().string());
    }
  }
}

bool TensorShelf::add(std::string name, const StoredTensor& tensor) {
  return entries_.emplace(std::move(name), Entry{tensor}).second;
}

const StoredTensor* TensorShelf::find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second.tensor;
}

std::optional<StoredTensor> TensorShelf::take(const std::string& name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return {};
  found->second.is_taken = true;
  return found->second.tensor;
}

std::vector<std::string> TensorShelf::names(const std::string& prefix) const {
  std::vector<std::string> found;
  for (auto each = entries_.lower_bound(prefix);
       each != entries_.end() && each->first.starts_with(prefix); ++each) {
    found.push_back(each->first);
  }
  return found;
}

std::vector<std::string> TensorShelf::leftovers(const std::string& prefix) const {
  std::vector<std::string> found;
  for (const std::string& name : names(prefix)) {
    const Entry& entry = entries_.at(name);
    if (!entry.is_taken && !is_known_to_be_unused(name)) found.push_back(entry.tensor.name);
  }
  return found;
}

}  // namespace paddock::weights
