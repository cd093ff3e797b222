#include "model/weights/gguf/gguf_copy.h"

#include <vector>

#include "model/weights/gguf/gguf.h"

namespace paddock::weights {

void copy_without_head(const Path& from, const Path& to) {
  const File source(from, File::Mode::Read);
  const GgufHeader header = read_gguf_header(source);

  Json metadata{{"tokenizer.ggml.model", "none"}};
  for (const auto& [key, value] : header.metadata.items()) {
    const bool is_of_head = key.contains(".classifier.") || key.ends_with(".pooling_type");
    if (!key.starts_with("tokenizer.") && !is_of_head) metadata[key] = value;
  }
  metadata.erase("general.alignment");  // the writer has its own
  std::vector<TensorInfo> tensors;
  for (const auto& [name, entry] : header.tensors) {
    if (!name.starts_with("cls.")) tensors.push_back(entry.info);
  }

  GgufWriter writer(to, metadata, tensors);
  for (const TensorInfo& tensor : tensors) {
    const uint64_t offset = header.tensors.at(tensor.name).offset;
    writer.write_rows(tensor, 0, map_tensor(source, offset, tensor).data);
  }
}

}  // namespace paddock::weights
