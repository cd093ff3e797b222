#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/weights/adapters/adapter_shelf.h"
#include "model/weights/module_reader.h"

namespace paddock::weights {

struct SavedModule {
  std::optional<LazyTensor> weight;  // outputs x inputs
  std::optional<LazyTensor> bias;
};

// The modules of a checkpoint as transformers and peft would run them: dequantized, tied, and with
// any adapter merged. They go by plain names, such as "layers.0.mlp.up_proj". Nothing here depends
// on a family. Throws Invalid, with the way out, for tensors that do not fit together.
class SavedModel {
 public:
  static constexpr const char* kHead = "lm_head";

  struct Outline {
    std::string embedding;     // the module's name
    std::string layer_prefix;  // comes before a layer's number
    bool is_tied = false;
  };

  // Reads only the files' headers.
  SavedModel(std::span<const Path> files, const Quantization& quantization,
             const std::optional<Adapter>& adapter, Outline outline);

  // Take the embedding first. With `is_transposed` the family saves the matrix as inputs x outputs.
  // An expert's matrix is "...experts.3.up_proj", even if all experts were saved in one tensor.
  SavedModule take(const std::string& module, bool is_transposed = false);

  // A tensor that is neither a module's weight nor its bias.
  std::optional<LazyTensor> take_parameter(const std::string& name);

  // The stored names of the base's tensors that nobody took. Throws Invalid if the adapter has any.
  std::vector<std::string> finish(std::string_view class_name) const;

  bool has_dequantized() const { return base_.has_dequantized(); }
  bool has_added_bias() const { return has_added_bias_; }

 private:
  std::string in_base(const std::string& module) const;
  std::optional<std::string> tied_to(const std::string& module) const;
  std::optional<LazyTensor> take_adapters_weight(const std::string& module, bool is_transposed);
  void fit_vocabulary(const std::string& module, LazyTensor& weight);
  void replace_trained_tokens(const std::string& module, LazyTensor& weight);
  void apply_update(const std::string& module, bool is_transposed, SavedModule& saved);

  Outline outline_;
  ModuleReader base_;
  std::optional<AdapterShelf> adapter_;
  size_t vocabulary_size_ = 0;  // if the adapter sets it
  bool has_added_bias_ = false;
};

}  // namespace paddock::weights
