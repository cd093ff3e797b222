#pragma once

#include <string>
#include <vector>

#include "jobs/quantize/profile.h"
#include "model/weights/checkpoint.h"

// Under which name and in which form vLLM gets each tensor.
namespace paddock::quantize {

enum class Storage {
  F32,
  F16,   // also what is left of blocks that vLLM cannot take: the products of scales and integers
  Int4,  // a Q4 block is a group of compressed-tensors' "pack-quantized"
  Int8,  // so is a Q8 block
  Fp8,   // "float-quantized", with a scale for each row
};

struct VllmTensor {
  weights::TensorInfo info;  // as in GGUF
  std::string name;          // Hugging Face's
  std::string source_name;   // the checkpoint's, for errors
  Storage storage = Storage::F32;
  bool is_vector = false;
  bool is_linear = false;       // a matrix that multiplies, and no embedding
  bool is_transposed = false;   // stored as inputs x outputs
  size_t rotary_head_size = 0;  // if not 0, GGUF made the pairs of each head adjacent
  size_t skipped_rows = 0;      // that GGUF left out, and that no token reads

  bool is_compressed() const { return storage != Storage::F32 && storage != Storage::F16; }
  std::string module() const { return name.substr(0, name.rfind('.')); }
};

// All of its compressed tensors have the same storage.
using VllmLayout = std::vector<VllmTensor>;

// `values` is the checkpoint's GGUF file if the profile has blocks, and is otherwise not used.
VllmLayout plan_layout(const weights::Checkpoint& checkpoint, const weights::Model& values,
                       Profile profile);

}  // namespace paddock::quantize
