#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "model/weights/adapters/adapter_config.h"
#include "model/weights/config/model_config.h"
#include "model/weights/model.h"
#include "model/weights/quantized/quantization.h"
#include "model/weights/tensor_source.h"

namespace paddock::weights {

class SavedModel;

// A Hugging Face checkpoint, with its tensors named and laid out as in GGUF. A tensor is mapped,
// or dequantized, merged with the adapter and rearranged, each time that it is asked for.
class Checkpoint : public Model {
 public:
  // Reads only the files' headers. Throws Invalid, naming the tensor, for one that is missing or
  // whose shape does not fit the configuration.
  Checkpoint(ModelConfig config, std::span<const Path> files,
             const std::optional<Adapter>& adapter = {}, const Quantization& quantization = {});

  const Architecture& architecture() const override { return config_.architecture; }
  std::optional<Tensor> find(std::string_view name) const override;
  bool has(std::string_view name) const override { return sources_.contains(name); }

  const ModelConfig& config() const { return config_; }

  // In the order of use. A tied head is not among them.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }

  // What the checkpoint itself calls one of them.
  const std::string& stored_name(const std::string& name) const;

  // Stored tensors that the configuration has no use for.
  const std::vector<std::string>& ignored() const { return ignored_; }

  // Whether some of the weights were stored quantized.
  bool is_dequantized() const { return is_dequantized_; }

  // Whether the adapter gives a bias to a module that had none.
  bool has_added_bias() const { return has_added_bias_; }

 private:
  void add_modules(SavedModel& saved, std::span<const Module> modules,
                   const std::string& prefix = "", const std::string& source_prefix = "");
  void add_parameter(SavedModel& saved, const std::string& name, const std::string& source_name);
  void add_head(SavedModel& saved);
  void add_classifier(SavedModel& saved);
  void add(const std::string& name, TensorSource source);

  ModelConfig config_;
  std::vector<TensorInfo> tensors_;
  std::map<std::string, TensorSource, std::less<>> sources_;
  std::vector<std::string> ignored_;
  bool is_dequantized_ = false;
  bool has_added_bias_ = false;
};

}  // namespace paddock::weights
