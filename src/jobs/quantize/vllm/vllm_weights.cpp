#include "jobs/quantize/vllm/vllm_weights.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "jobs/quantize/row_encoder.h"
#include "jobs/quantize/vllm/fp8.h"
#include "model/weights/safetensors_writer.h"

namespace paddock::quantize {
namespace {

using kernels::kBlockSize;
using weights::SafetensorsWriter;
using Bytes = std::vector<std::byte>;
using Entries = std::vector<SafetensorsWriter::Entry>;

// What a tensor is stored as: its values, then any scales, then a packed matrix's shape.
Entries entries_of(const VllmTensor& tensor) {
  const std::string& name = tensor.name;
  const size_t rows = tensor.info.rows + tensor.skipped_rows;
  const size_t columns = tensor.info.columns;
  std::vector<size_t> shape{rows, columns};
  if (tensor.is_transposed) shape = {columns, rows};
  if (tensor.is_vector) shape = {columns};

  if (tensor.storage == Storage::F32) return {{name, "F32", 4, shape}};
  if (tensor.storage == Storage::F16) return {{name, "F16", 2, shape}};
  if (tensor.storage == Storage::Fp8) {
    return {{name, "F8_E4M3", 1, shape}, {name + "_scale", "F32", 4, {rows, 1}}};
  }
  const size_t per_word = tensor.storage == Storage::Int4 ? 8 : 4;
  return {{name + "_packed", "I32", 4, {rows, columns / per_word}},
          {name + "_scale", "F16", 2, {rows, columns / kBlockSize}},
          {name + "_shape", "I64", 8, {2}}};
}

// Where GGUF has one of Hugging Face's outputs: the inverse of with_adjacent_pairs.
size_t place_in_gguf(size_t output, size_t head_size) {
  if (head_size == 0) return output;
  const size_t place = output % head_size;
  const size_t half = head_size / 2;
  return output - place + 2 * (place % half) + place / half;
}

template <typename Value>
void append_value(Bytes& bytes, Value value) {
  bytes.append_range(std::as_bytes(std::span(&value, 1)));
}

// Turns rows into the bytes of the first two entries.
class RowPacker {
 public:
  explicit RowPacker(const VllmTensor& tensor) : tensor_(tensor), floats_(tensor.info.columns) {}

  void add(weights::WeightType type, const std::byte* row) {
    if (tensor_.storage == Storage::Int4) return add_blocks<kernels::Q4Block>(row);
    if (tensor_.storage == Storage::Int8) return add_blocks<kernels::Q8Block>(row);
    kernels::decode_row(type, row, floats_);
    check_range(floats_, tensor_.source_name);
    if (tensor_.is_vector && tensor_.rotary_head_size != 0) {
      const std::vector<float> adjacent = floats_;
      for (size_t i = 0; i < floats_.size(); ++i) {
        floats_[i] = adjacent[place_in_gguf(i, tensor_.rotary_head_size)];
      }
    }
    if (tensor_.storage == Storage::Fp8) {
      auto* const codes = reinterpret_cast<uint8_t*>(extend(floats_.size()).data());
      return append_value(scales_, encode_fp8_row(floats_, {codes, floats_.size()}));
    }
    const auto plain =
        tensor_.storage == Storage::F32 ? weights::WeightType::F32 : weights::WeightType::F16;
    encode_rows(floats_, floats_.size(), plain, nullptr,
                extend(kernels::row_bytes(plain, floats_.size())));
  }

  const Bytes& values() const { return values_; }
  const Bytes& scales() const { return scales_; }

 private:
  std::span<std::byte> extend(size_t bytes) {
    values_.resize(values_.size() + bytes);
    return std::span(values_).last(bytes);
  }

  template <typename Block>
  void add_blocks(const std::byte* row) {
    for (size_t index = 0; index < tensor_.info.columns / kBlockSize; ++index) {
      Block block{};
      std::memcpy(&block, row + index * sizeof block, sizeof block);
      append_value(scales_, block.scale);
      add_integers(block);
    }
  }

  // Both formats add 8 to an integer. GGUF pairs weights 16 apart, and this one neighbours.
  void add_integers(const kernels::Q4Block& block) {
    constexpr size_t kHalf = kBlockSize / 2;
    const std::span<std::byte> packed = extend(kHalf);
    for (size_t i = 0; i < kHalf / 2; ++i) {
      const unsigned even = block.nibbles[2 * i];
      const unsigned odd = block.nibbles[2 * i + 1];
      packed[i] = static_cast<std::byte>(even % 16 + odd % 16 * 16);
      packed[i + kHalf / 2] = static_cast<std::byte>(even / 16 + odd / 16 * 16);
    }
  }

  void add_integers(const kernels::Q8Block& block) {
    const std::span<std::byte> packed = extend(kBlockSize);
    for (size_t i = 0; i < kBlockSize; ++i) {
      packed[i] = static_cast<std::byte>(block.values[i] + 128);
    }
  }

  const VllmTensor& tensor_;
  std::vector<float> floats_;
  Bytes values_;
  Bytes scales_;
};

void write_vllm_tensor(const weights::Tensor& source, const VllmTensor& tensor,
                       SafetensorsWriter& writer, ThreadPool& pool) {
  const Entries entries = entries_of(tensor);
  const SafetensorsWriter::Entry& main = entries.front();
  const size_t width = main.value_bytes;
  const size_t head_size = tensor.is_vector ? 0 : tensor.rotary_head_size;
  Bytes transposed(tensor.is_transposed ? main.bytes() : 0);

  pool.for_each(kernels::tiles_in(source.rows), [&](size_t task, int /*thread*/) {
    const size_t first = task * kRowsAtOnce;
    const size_t rows = std::min(kRowsAtOnce, source.rows - first);
    RowPacker packer(tensor);
    for (size_t row = first; row < first + rows; ++row) {
      packer.add(source.type, source.row(place_in_gguf(row, head_size)));
    }
    const auto write_rows = [&](const std::string& name, const Bytes& bytes) {
      writer.write(name, (tensor.skipped_rows + first) * (bytes.size() / rows), bytes);
    };
    if (tensor.is_compressed()) write_rows(entries[1].name, packer.scales());
    if (!tensor.is_transposed) return write_rows(main.name, packer.values());
    for (size_t column = 0; column < source.columns; ++column) {
      for (size_t row = 0; row < rows; ++row) {
        std::memcpy(&transposed[(column * source.rows + first + row) * width],
                    &packer.values()[(row * source.columns + column) * width], width);
      }
    }
  });

  if (tensor.is_transposed) writer.write(main.name, 0, transposed);
  if (entries.size() > 2) {
    const std::array<uint64_t, 2> shape{source.rows, source.columns};
    writer.write(entries[2].name, 0, std::as_bytes(std::span(shape)));
  }
}

Entries entries_of(const VllmLayout& layout) {
  Entries entries;
  for (const VllmTensor& tensor : layout) entries.append_range(entries_of(tensor));
  return entries;
}

}  // namespace

uint64_t stored_bytes(const VllmLayout& layout) {
  uint64_t bytes = 0;
  for (const SafetensorsWriter::Entry& entry : entries_of(layout)) bytes += entry.bytes();
  return bytes;
}

void write_vllm_weights(const weights::Model& values, const VllmLayout& layout, const Path& path,
                        ThreadPool& pool, const std::function<void(uint64_t done)>& on_progress) {
  SafetensorsWriter writer(path, entries_of(layout));
  uint64_t done = 0;
  for (const VllmTensor& tensor : layout) {
    write_vllm_tensor(values.find(tensor.info.name).value(), tensor, writer, pool);
    on_progress(done += tensor.info.size());
  }
  writer.finish();
}

}  // namespace paddock::quantize
