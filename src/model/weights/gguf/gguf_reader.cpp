#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/os/mapped_region.h"
#include "base/strings.h"
#include "model/weights/gguf/expert_stacks.h"
#include "model/weights/gguf/gguf.h"

namespace paddock::weights {
namespace {

constexpr uint64_t kMaxKeptList = 16384;
constexpr size_t kMaxName = 64;             // of a tensor
constexpr uint64_t kMaxEntries = 65536;     // of metadata, and of tensors
constexpr uint64_t kMaxMatrices = 1 << 18;  // with each expert's counted
constexpr uint64_t kMaxSide = uint64_t{1} << 28U;

constexpr std::array kRunnableTypes{WeightType::F32, WeightType::F16, WeightType::Bf16,
                                    WeightType::Q4, WeightType::Q8};

class HeaderReader {
 public:
  explicit HeaderReader(const File& file)
      : path_(file.path()), region_(file, 0, file.size()), rest_(region_.bytes()) {}

  GgufHeader read() {
    if (rest_.size() < sizeof kGgufMagic || next<uint32_t>() != kGgufMagic) {
      refuse("it does not begin with \"GGUF\"");
    }
    if (const auto version = next<uint32_t>(); version < 2 || version > kGgufVersion) {
      refuse(fmt::format("its version is {}, not 2 or 3", version));
    }
    const auto tensors = next<uint64_t>();
    const auto keys = next<uint64_t>();
    if (std::max(tensors, keys) > kMaxEntries) refuse("its header counts too many entries");

    GgufHeader header{.metadata = Json::object()};
    for (uint64_t i = 0; i < keys; ++i) {
      const std::string key(next_text());
      const auto type = next<GgufType>();
      Json value = type == GgufType::Array ? next_list() : next_scalar(type);
      if (!value.is_null()) header.metadata[key] = std::move(value);
    }
    for (uint64_t i = 0; i < tensors; ++i) add_next_tensor(header);
    place_tensors(header);
    return header;
  }

 private:
  [[noreturn]] void refuse(std::string_view fault) const {
    fail(ErrorKind::Invalid, "{} is damaged: {}; quantize the model again", path_.string(), fault);
  }

  std::span<const std::byte> next_bytes(uint64_t count) {
    if (count > rest_.size()) refuse("it is truncated in its header");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <typename Value>
  Value next() {
    Value value;
    std::memcpy(&value, next_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view next_text() {
    const auto bytes = next_bytes(next<uint64_t>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  Json next_scalar(GgufType type) {
    // clang-format off
    switch (type) {
      case GgufType::U8: return next<uint8_t>();
      case GgufType::I8: return next<int8_t>();
      case GgufType::U16: return next<uint16_t>();
      case GgufType::I16: return next<int16_t>();
      case GgufType::U32: return next<uint32_t>();
      case GgufType::I32: return next<int32_t>();
      case GgufType::U64: return next<uint64_t>();
      case GgufType::I64: return next<int64_t>();
      case GgufType::F32: return next<float>();
      case GgufType::F64: return next<double>();
      case GgufType::Bool: return next<uint8_t>() != 0;
      case GgufType::String: return next_text();
      default: refuse("its metadata has a value of an unknown type");
    }
    // clang-format on
  }

  Json next_list() {
    const auto type = next<GgufType>();
    const auto count = next<uint64_t>();
    if (count > rest_.size()) refuse("it is truncated in its header");
    Json list = count <= kMaxKeptList ? Json::array() : Json();
    for (uint64_t i = 0; i < count; ++i) {
      Json item = next_scalar(type);
      if (list.is_array()) list.push_back(std::move(item));
    }
    return list;
  }

  void add_next_tensor(GgufHeader& header) {
    TensorInfo info{.name = std::string(next_text())};
    if (info.name.size() > kMaxName || place_in_stack(info.name)) {
      refuse(fmt::format("tensor {} has a name that GGUF does not allow", excerpt(info.name)));
    }
    const bool is_stacked = is_stack(info.name);
    const auto sides = next<uint32_t>();
    uint64_t matrices = 1;
    if (is_stacked ? sides == 3 : sides == 1 || sides == 2) {
      info.columns = next<uint64_t>();
      info.rows = sides > 1 ? next<uint64_t>() : 1;
      if (is_stacked) matrices = next<uint64_t>();
    }
    if (std::min(info.rows, info.columns) == 0 || std::max(info.rows, info.columns) > kMaxSide) {
      refuse(fmt::format("tensor {} is neither a vector nor a matrix", excerpt(info.name)));
    }
    info.type = next<WeightType>();
    if (!std::ranges::contains(kRunnableTypes, info.type)) {
      fail(ErrorKind::Invalid,
           "tensor {} of {} has GGUF type {}, and the engine runs Q4_0, Q8_0, F16, BF16 and F32; "
           "make the file with `paddock quantize`",
           excerpt(info.name), path_.string(), std::to_underlying(info.type));
    }
    if (kernels::is_quantized(info.type) && info.columns % kernels::kBlockSize != 0) {
      refuse(fmt::format("the rows of tensor {} are not whole blocks", excerpt(info.name)));
    }
    const auto offset = next<uint64_t>();
    if (matrices > kMaxMatrices - header.tensors.size()) refuse("it has too many experts");
    for (uint64_t index = 0; index < matrices; ++index) {
      GgufHeader::Entry entry{info, offset + index * info.bytes()};
      if (is_stacked) entry.info.name = tensor_at({info.name, index});
      if (!header.tensors.emplace(entry.info.name, entry).second) {
        refuse(fmt::format("it has tensor {} twice", excerpt(info.name)));
      }
    }
  }

  // Makes the offsets absolute.
  void place_tensors(GgufHeader& header) const {
    const Json alignment = header.metadata.value("general.alignment", Json(kGgufAlignment));
    if (!alignment.is_number_unsigned() || !std::has_single_bit(alignment.get<uint32_t>())) {
      refuse("its alignment is not a power of 2");
    }
    const uint64_t size = region_.bytes().size();
    const uint64_t start = aligned(size - rest_.size(), alignment.get<uint32_t>());
    uint64_t taken = 0;
    for (auto& [name, entry] : header.tensors) {
      if (entry.offset > size || start + entry.offset + entry.info.bytes() > size) {
        refuse(fmt::format("it is truncated before the end of tensor {}", excerpt(name)));
      }
      // Each is loaded for itself, so a small file could otherwise fill any memory.
      taken += entry.info.bytes();
      if (start + taken > size) refuse("its tensors overlap");
      entry.offset += start;
    }
  }

  Path path_;
  MappedRegion region_;
  std::span<const std::byte> rest_;
};

}  // namespace

GgufHeader read_gguf_header(const File& file) { return HeaderReader(file).read(); }

}  // namespace paddock::weights
