#include <algorithm>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "model/weights/gguf/expert_stacks.h"
#include "model/weights/gguf/gguf.h"

namespace paddock::weights {
namespace {

template <typename Value>
  requires std::is_scalar_v<Value>
void put(std::string& bytes, Value value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_text(std::string& bytes, std::string_view text) {
  put<uint64_t>(bytes, text.size());
  bytes += text;
}

GgufType type_of(const Json& value, GgufType whole_numbers) {
  if (value.is_array() || value.is_binary()) return GgufType::Array;
  if (value.is_string()) return GgufType::String;
  if (value.is_boolean()) return GgufType::Bool;
  if (value.is_number_float()) return GgufType::F32;
  const auto number = value.get<int64_t>();
  const bool fits = whole_numbers == GgufType::I32 || std::in_range<uint32_t>(number);
  return fits ? whole_numbers : GgufType::I64;
}

void put_value(std::string& bytes, GgufType type, const Json& value) {
  if (type == GgufType::String) return put_text(bytes, value.get_ref<const std::string&>());
  if (type == GgufType::Bool) return put(bytes, value.get<bool>());
  if (type == GgufType::F32) return put(bytes, value.get<float>());
  if (type == GgufType::I64) return put(bytes, value.get<int64_t>());
  if (type != GgufType::Array) return put(bytes, value.get<uint32_t>());
  if (value.is_binary()) {
    put(bytes, GgufType::U8);
    return put_text(bytes, std::string(value.get_binary().begin(), value.get_binary().end()));
  }

  const GgufType item_type = value.empty() ? GgufType::String : type_of(value[0], GgufType::I32);
  put(bytes, item_type);
  put<uint64_t>(bytes, value.size());
  for (const Json& item : value) put_value(bytes, item_type, item);
}

struct FileTensor {
  TensorInfo info;
  size_t experts = 0;  // of a stack, whose `info` has the shape of one of them
};

std::vector<FileTensor> stack_experts(std::span<const TensorInfo> tensors) {
  std::vector<FileTensor> stored;
  std::map<std::string, size_t> stacks;  // where each is in `stored`
  for (const TensorInfo& tensor : tensors) {
    const std::optional<StackPlace> place = place_in_stack(tensor.name);
    if (!place) {
      stored.push_back({tensor});
      continue;
    }
    const auto [stack, is_new] = stacks.try_emplace(place->stack, stored.size());
    if (is_new) stored.push_back({{place->stack, tensor.type, tensor.rows, tensor.columns}});
    ++stored[stack->second].experts;
  }
  return stored;
}

}  // namespace

GgufWriter::GgufWriter(const Path& path, const Json& metadata, std::span<const TensorInfo> tensors)
    : file_(path, File::Mode::Replace) {
  const std::vector<FileTensor> stored = stack_experts(tensors);
  std::string header;
  put(header, kGgufMagic);
  put(header, kGgufVersion);
  put<uint64_t>(header, stored.size());
  put<uint64_t>(header, metadata.size());
  for (const auto& [key, value] : metadata.get_ref<const Json::object_t&>()) {
    const GgufType type = type_of(value, GgufType::U32);
    put_text(header, key);
    put(header, type);
    put_value(header, type, value);
  }

  uint64_t end = 0;
  for (const auto& [tensor, experts] : stored) {
    std::vector<uint64_t> sides{tensor.columns};
    if (tensor.rows > 1 || experts > 0) sides.push_back(tensor.rows);
    if (experts > 0) sides.push_back(experts);
    put_text(header, tensor.name);
    put<uint32_t>(header, sides.size());
    for (const uint64_t side : sides) put(header, side);
    put(header, tensor.type);
    put(header, end);
    offsets_[tensor.name] = end;
    for (size_t expert = 0; expert < experts; ++expert) {
      offsets_[tensor_at({tensor.name, expert})] = end + expert * tensor.bytes();
    }
    end = aligned(end + std::max<size_t>(experts, 1) * tensor.bytes());
  }
  data_start_ = aligned(header.size());
  file_.append(header);
  file_.resize(data_start_ + end);
}

void GgufWriter::write_rows(const TensorInfo& tensor, size_t first_row,
                            std::span<const std::byte> rows) {
  const uint64_t start = data_start_ + offsets_.at(tensor.name);
  file_.write_at(start + first_row * kernels::row_bytes(tensor.type, tensor.columns), rows);
}

}  // namespace paddock::weights
