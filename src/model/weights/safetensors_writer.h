#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"

namespace paddock::weights {

// Writes a file whose tensors are known beforehand, and whose values may then come in any order.
class SafetensorsWriter {
 public:
  struct Entry {
    std::string name;
    std::string_view dtype;  // such as "F16"
    size_t value_bytes = 0;
    std::vector<size_t> shape;

    uint64_t bytes() const;
  };

  SafetensorsWriter(const Path& path, std::vector<Entry> entries);

  // `offset` counts from the tensor's first byte. Several threads may write at once.
  void write(const std::string& name, uint64_t offset, std::span<const std::byte> bytes);

  // Makes the file durable.
  void finish() { file_.sync(); }

 private:
  File file_;
  uint64_t data_start_ = 0;
  std::map<std::string, uint64_t> offsets_;  // from data_start_
};

}  // namespace paddock::weights
