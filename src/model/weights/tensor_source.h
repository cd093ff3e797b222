#pragma once

#include <optional>
#include <string>

#include "model/weights/lora.h"
#include "model/weights/safetensors.h"
#include "model/weights/tensor_shelf.h"

namespace paddock::weights {

// A LoraUpdate that is still on disk.
struct StoredUpdate {
  StoredTensor a;
  StoredTensor b;
  bool is_embedding = false;  // then the update is the transpose of b * a
  float scale = 1;
  std::optional<StoredTensor> row_lengths;
};

// Takes what an adapter has for a module, if anything.
std::optional<StoredUpdate> take_update(TensorShelf& adapter, const LoraConfig& config,
                                        const std::string& module);

// The steps that turn a stored tensor into the one that GGUF holds, in their order.
struct TensorSource {
  StoredTensor stored;
  bool is_transposed = false;
  std::optional<StoredUpdate> update;
  size_t rotary_head_size = 0;  // if not 0, the pairs of each head are made adjacent
  size_t skipped_rows = 0;

  // Its shape before any rows are skipped. Throws Invalid if the update does not fit it.
  TensorInfo info() const;

  Tensor load(int threads) const;
};

}  // namespace paddock::weights
