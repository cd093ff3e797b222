#pragma once

#include <optional>
#include <string_view>

#include "model/weights/config/architecture.h"
#include "model/weights/tensor.h"

namespace paddock::weights {

// A model's weights under their GGUF names, whether they lie in an artifact or in a checkpoint.
// Each name below ends in ".weight", and any may have a ".bias". Those in brackets are optional.
//
//   token_embd  [position_embd]  [token_types]  [token_embd_norm]
//   blk.N.attn_q  attn_k  attn_v, or attn_qkv;  [attn_q_norm]  [attn_k_norm]  attn_output
//   blk.N.[ffn_gate]  ffn_up  ffn_down
//   or experts:    blk.N.ffn_gate_inp: the router;  ffn_gate_exps.E  ffn_up_exps.E  ffn_down_exps.E
//   a decoder:     blk.N.attn_norm  ffn_norm;  output_norm  [output]: token_embd if absent
//   an encoder:    blk.N.attn_output_norm  layer_output_norm
//   a classifier:  [cls]: the pooler  cls.output
//
// Gemma has more, which config/family.cpp lists. Row 0 of position_embd belongs to the first token.
class Model {
 public:
  virtual ~Model() = default;

  virtual const Architecture& architecture() const = 0;

  // Nothing if the model has no such tensor.
  virtual std::optional<Tensor> find(std::string_view name) const = 0;

  // For a model whose `find` has work to do.
  virtual bool has(std::string_view name) const { return find(name).has_value(); }

  // For an engine that reads the file by itself.
  virtual std::optional<Path> gguf_file() const { return std::nullopt; }
};

}  // namespace paddock::weights
