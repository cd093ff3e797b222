#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "model/weights/tensor.h"

namespace paddock::weights {

// A tensor in a safetensors file, under the name and with the shape that it has there.
struct StoredTensor {
  std::string name;
  std::string dtype;  // such as "BF16"
  std::vector<size_t> shape;
  std::shared_ptr<const File> file;
  uint64_t offset = 0;
  uint64_t bytes = 0;

  // Both throw Invalid unless it is a vector or a matrix of bf16, f16 or f32.
  TensorInfo info() const;
  Tensor map() const;
};

// Reads the header alone. Throws Invalid for a file that is cut short or is something else, and for
// a header that disagrees with itself or with the file.
std::vector<StoredTensor> read_safetensors(const Path& path);

// Writes vectors of f32.
void write_safetensors(const Path& path,
                       const std::map<std::string, std::span<const float>>& vectors);

// Throws Invalid, with the way out, if this is the note that Git leaves in place of a large file.
void refuse_lfs_pointer(const Path& path);

}  // namespace paddock::weights
