#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/weights/lazy_tensor.h"
#include "model/weights/quantized/quantization.h"
#include "model/weights/tensor_shelf.h"

namespace paddock::weights {

// One matrix of one expert, from a name such as "layers.0.mlp.experts.3.up_proj". transformers 5
// keeps all of a layer's in two tensors, experts x outputs x inputs, and may save them so.
struct ExpertMatrix {
  std::string experts;  // such as "layers.0.mlp.experts"
  size_t index = 0;
  std::string_view fused_name;  // "gate_up_proj" or "down_proj"
  size_t parts = 1;             // that share the outputs of the fused tensor
  size_t part = 0;
};

std::optional<ExpertMatrix> parse_expert_matrix(std::string_view module);

// The weights and biases of a shelf's modules as plain tensors, even if they are quantized or fused
// with other experts'. Throws Invalid, naming the tensor, for one that cannot be read.
class ModuleReader {
 public:
  explicit ModuleReader(TensorShelf shelf = {}, Quantization quantization = {});

  // Outputs x inputs. With `is_transposed`, a matrix that is not quantized was saved the other way.
  std::optional<LazyTensor> take_weight(const std::string& module, bool is_transposed = false);
  std::optional<LazyTensor> take_bias(const std::string& module);

  // 0 if the shelf has none under that name.
  size_t count_experts(const std::string& experts);

  // Whether any weight that was taken was quantized.
  bool has_dequantized() const { return has_dequantized_; }

  TensorShelf& shelf() { return shelf_; }
  const TensorShelf& shelf() const { return shelf_; }

 private:
  std::optional<LazyTensor> take_fused(const ExpertMatrix& expert);

  TensorShelf shelf_;
  Quantization quantization_;
  std::map<std::string, size_t> expert_counts_;
  bool has_dequantized_ = false;
};

}  // namespace paddock::weights
