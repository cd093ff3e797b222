#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "base/json/json.h"
#include "base/os/files.h"
#include "base/rounding.h"
#include "model/weights/tensor.h"

// The GGUF container, version 3. Its metadata is held as a flat JSON object. Experts' matrices are
// stacked in the file alone, as expert_stacks.h describes.
namespace paddock::weights {

inline constexpr uint32_t kGgufMagic = 0x46554747;  // "GGUF"
inline constexpr uint32_t kGgufVersion = 3;
inline constexpr uint64_t kGgufAlignment = 32;

enum class GgufType : uint32_t {
  U8,
  I8,
  U16,
  I16,
  U32,
  I32,
  F32,
  Bool,
  String,
  Array,
  U64,
  I64,
  F64
};

constexpr uint64_t aligned(uint64_t offset, uint64_t alignment = kGgufAlignment) {
  return round_up(offset, alignment);
}

struct GgufHeader {
  struct Entry {
    TensorInfo info;
    uint64_t offset = 0;  // from the start of the file
  };

  Json metadata;  // a list as long as a vocabulary is left out
  std::map<std::string, Entry, std::less<>> tensors;
};

// Throws Invalid for a file that is damaged, or has tensors of a type that the engine does not run.
GgufHeader read_gguf_header(const File& file);

// Writes a file whose tensors are known beforehand, and whose values may then come in any order.
class GgufWriter {
 public:
  // A whole number is written as a u32 (an i64 if it must), or in a list as an i32, and any other
  // number as an f32. The experts of one stack must be alike, and all be there.
  GgufWriter(const Path& path, const Json& metadata, std::span<const TensorInfo> tensors);

  // Several threads may write at once.
  void write_rows(const TensorInfo& tensor, size_t first_row, std::span<const std::byte> rows);

  // Makes the file durable.
  void finish() { file_.sync(); }

 private:
  File file_;
  uint64_t data_start_ = 0;
  std::map<std::string, uint64_t> offsets_;  // from data_start_
};

}  // namespace paddock::weights
