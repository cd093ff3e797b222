#pragma once

#include "model/cpu/random_model.h"
#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"
#include "model/weights/gguf/gguf_model.h"

namespace paddock::backend {

// The model as a GGUF file with no vocabulary: a GPT-2, or if it has rotary embeddings a Qwen3.
inline std::unique_ptr<weights::Model> as_gguf(const cpu::RandomModel& model, const Path& file) {
  const weights::Architecture& shape = model.architecture();
  const bool rotates = !shape.rotary.frequencies.empty();
  Json metadata = weights::describe_architecture(
      {.family = weights::find_family(&weights::Family::gguf_name, rotates ? "qwen3" : "gpt2"),
       .is_classifier = !shape.labels.empty(),
       .architecture = shape});
  metadata["tokenizer.ggml.model"] = "none";

  std::vector<weights::TensorInfo> tensors;
  for (const auto& [name, tensor] : model.tensors()) {
    tensors.push_back({name, tensor.type, tensor.rows, tensor.columns});
  }
  weights::GgufWriter writer(file, metadata, tensors);
  for (const auto& tensor : tensors) writer.write_rows(tensor, 0, model.find(tensor.name)->data);
  return weights::open_gguf_model(file);
}

}  // namespace paddock::backend
