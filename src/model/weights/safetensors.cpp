#include "model/weights/safetensors.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/json/json.h"
#include "base/rounding.h"
#include "base/strings.h"

namespace paddock::weights {
namespace {

constexpr uint64_t kMaxHeader = 100'000'000;  // the format's own limit

struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::string name;

  auto operator<=>(const Extent&) const = default;
};

[[noreturn]] void refuse(const Path& path, std::string_view fault) {
  fail(ErrorKind::Invalid, "{} is damaged: {}; download or save it again", path.string(), fault);
}

std::optional<WeightType> weight_type(std::string_view dtype) {
  if (dtype == "BF16") return WeightType::Bf16;
  if (dtype == "F16") return WeightType::F16;
  if (dtype == "F32") return WeightType::F32;
  return {};
}

bool is_list_of_sizes(const Json& entry, const char* field) {
  const auto list = entry.find(field);
  return list != entry.end() && list->is_array() &&
         std::all_of(list->begin(), list->end(),
                     [](const Json& size) { return size.is_number_unsigned(); });
}

bool is_well_formed(const Json& entry) {
  return entry.contains("dtype") && entry["dtype"].is_string() &&
         is_list_of_sizes(entry, "shape") && is_list_of_sizes(entry, "data_offsets") &&
         entry["data_offsets"].size() == 2 && entry["data_offsets"][0] <= entry["data_offsets"][1];
}

// Whoever reads a tensor of another type checks its size.
bool shape_fills(const StoredTensor& tensor) {
  const auto type = weight_type(tensor.dtype);
  if (!type) return true;
  uint64_t needed = kernels::row_bytes(*type, 1);
  for (const size_t size : tensor.shape) {
    if (__builtin_mul_overflow(needed, size, &needed)) return false;
  }
  return needed == tensor.bytes;
}

std::string read_header(const File& file) {
  uint64_t length = 0;
  if (file.read_at(0, std::as_writable_bytes(std::span(&length, 1))) < sizeof length) {
    refuse(file.path(), fmt::format("it is truncated to {} bytes", file.size()));
  }
  if (length > kMaxHeader) refuse(file.path(), "it does not begin with a safetensors header");
  if (length > file.size() - sizeof length) refuse(file.path(), "it is truncated in its header");
  std::string header(length, '\0');
  file.read_at(sizeof length, std::as_writable_bytes(std::span(header)));
  return header;
}

void check_extents(const Path& path, std::vector<Extent> extents, uint64_t data_bytes) {
  std::ranges::sort(extents);
  uint64_t end = 0;
  for (const Extent& extent : extents) {
    if (extent.begin < end) {
      refuse(path, fmt::format("tensor {} overlaps another", excerpt(extent.name)));
    }
    end = extent.end;
  }
  if (end > data_bytes) {
    refuse(path, fmt::format("it is truncated: its header promises {} bytes of tensors, and {} "
                             "are there",
                             end, data_bytes));
  }
}

}  // namespace

TensorInfo StoredTensor::info() const {
  const auto type = weight_type(dtype);
  if (!type) {
    fail(ErrorKind::Invalid,
         "tensor {} has type {}, and no quantization_config says how to read it; add that to "
         "config.json, or use the model's original weights",
         excerpt(name), excerpt(dtype));
  }
  if (shape.empty() || shape.size() > 2 || std::ranges::contains(shape, size_t{0})) {
    refuse(file->path(), fmt::format("tensor {} is neither a vector nor a matrix", excerpt(name)));
  }
  return {name, *type, shape.size() == 2 ? shape.front() : 1, shape.back()};
}

Tensor StoredTensor::map() const { return map_tensor(*file, offset, info()); }

std::vector<StoredTensor> read_safetensors(const Path& path) {
  refuse_lfs_pointer(path);
  const auto file = std::make_shared<const File>(path, File::Mode::Read);
  const std::string text = read_header(*file);
  const uint64_t data_start = sizeof(uint64_t) + text.size();
  Json header;
  try {
    header = parse_json(text, "its header");
  } catch (const Error& error) {
    refuse(path, error.what());
  }
  if (!header.is_object()) refuse(path, "its header is not a list of tensors");
  header.erase("__metadata__");

  std::vector<StoredTensor> tensors;
  std::vector<Extent> extents;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (!is_well_formed(entry)) {
      refuse(path, fmt::format("the entry of tensor {} is malformed", excerpt(name)));
    }
    Extent extent{entry["data_offsets"][0], entry["data_offsets"][1], name};
    StoredTensor tensor{name,
                        entry["dtype"],
                        entry["shape"],
                        file,
                        data_start + extent.begin,
                        extent.end - extent.begin};
    if (!shape_fills(tensor)) {
      refuse(path, fmt::format("tensor {} has {} bytes, which does not fit its shape {}",
                               excerpt(name), tensor.bytes, excerpt(fmt::to_string(tensor.shape))));
    }
    tensors.push_back(std::move(tensor));
    extents.push_back(std::move(extent));
  }
  check_extents(path, std::move(extents), file->size() - data_start);
  return tensors;
}

void write_safetensors(const Path& path,
                       const std::map<std::string, std::span<const float>>& vectors) {
  Json header = Json::object();
  std::string data;
  for (const auto& [name, values] : vectors) {
    header[name] = {{"dtype", "F32"},
                    {"shape", {values.size()}},
                    {"data_offsets", {data.size(), data.size() + values.size_bytes()}}};
    data.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
  std::string text = dump_json(header);
  text.resize(round_up(text.size(), sizeof(uint64_t)), ' ');
  const uint64_t length = text.size();
  write_file(path,
             std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + data);
}

void refuse_lfs_pointer(const Path& path) {
  constexpr std::string_view kOpening = "version https://git-lfs";
  std::string start(kOpening.size(), '\0');
  File(path, File::Mode::Read).read_at(0, std::as_writable_bytes(std::span(start)));
  if (start != kOpening) return;
  fail(ErrorKind::Invalid,
       "{} is a Git LFS pointer, not the file itself; run `git lfs pull` in that folder, or give "
       "the model's name on the hub",
       path.string());
}

}  // namespace paddock::weights
