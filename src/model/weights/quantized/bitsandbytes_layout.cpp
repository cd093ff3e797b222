#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <climits>
#include <utility>

#include "base/json/json_values.h"
#include "base/rounding.h"
#include "model/weights/quantized/layouts.h"
#include "model/weights/quantized/scale_groups.h"
#include "model/weights/quantized/stored_numbers.h"

namespace paddock::weights {
namespace {

// Codes that stand for entries of a table, times the largest size in their block.
struct Codebook {
  StoredTensor table;
  StoredTensor peaks;
  size_t block = 0;
};

size_t size_in_state(const Json& size, const StoredTensor& state) {
  if (!size.is_number_unsigned() || size == 0 || size > INT_MAX) {
    refuse_quantized_tensor(state, "lacks a shape or a block size");
  }
  return size;
}

void check_codebook(const Codebook& book, size_t entries, size_t codes) {
  if (count_numbers(book.table) != entries) {
    refuse_quantized_tensor(book.table, fmt::format("is not a table of {}", entries));
  }
  if (count_numbers(book.peaks) != divide_up(codes, book.block)) {
    refuse_quantized_tensor(book.peaks, fmt::format("does not fit {} codes", codes));
  }
}

// With double quantization, the peaks are themselves codes of 8 bits.
std::vector<float> read_peaks(const StoredTensor& stored, const std::optional<Codebook>& nested,
                              float offset) {
  std::vector<float> peaks = read_numbers(stored);
  if (!nested) return peaks;
  const std::vector<float> table = read_numbers(nested->table);
  const std::vector<float> outer = read_numbers(nested->peaks);
  for (size_t i = 0; i < peaks.size(); ++i) {
    peaks[i] = table[static_cast<size_t>(peaks[i])] * outer[i / nested->block] + offset;
  }
  return peaks;
}

LazyTensor take_four_bits(const TakePart& take, const StoredTensor& codes,
                          const StoredTensor& state) {
  constexpr size_t kMaxState = 4096;
  if (state.bytes > kMaxState) refuse_quantized_tensor(state, "is too long");
  const Tensor text = map_bytes(state);
  const Json settings =
      parse_if_json({reinterpret_cast<const char*>(text.data.data()), text.data.size()});
  const Json& shape = member(settings, "shape");
  if (!shape.is_array() || shape.size() != 2) refuse_quantized_tensor(state, "is not a matrix's");
  const size_t rows = size_in_state(shape[0], state);
  const size_t columns = size_in_state(shape[1], state);
  const size_t count = rows * columns;
  if (map_bytes(codes).data.size() != (count + 1) / 2) {
    refuse_quantized_tensor(codes, fmt::format("is not {} x {} codes", rows, columns));
  }

  const Codebook book{require_part(take, "weight.quant_map", codes),
                      require_part(take, "weight.absmax", codes),
                      size_in_state(member(settings, "blocksize"), state)};
  check_codebook(book, 16, count);
  std::optional<Codebook> nested;
  float offset = 0;
  if (book.peaks.dtype == "U8") {
    nested = {require_part(take, "weight.nested_quant_map", codes),
              require_part(take, "weight.nested_absmax", codes),
              size_in_state(member(settings, "nested_blocksize"), state)};
    check_codebook(*nested, 256, count_numbers(book.peaks));
    const Json& stated = member(settings, "nested_offset");
    if (!stated.is_number()) refuse_quantized_tensor(state, "lacks its nested_offset");
    offset = stated;
  }

  return decoded(codes, rows, columns, [=] {
    const std::vector<float> table = read_numbers(book.table);
    const std::vector<float> peaks = read_peaks(book.peaks, nested, offset);
    const Tensor pairs = map_bytes(codes);
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i) {
      const auto pair = std::to_integer<size_t>(pairs.data[i / 2]);
      values[i] = table[i % 2 == 0 ? pair / 16 : pair % 16] * peaks[i / book.block];
    }
    return tensor_of(std::move(values), rows);
  });
}

LazyTensor take_eight_bits(const TakePart& take, const StoredTensor& codes) {
  constexpr float kLargestCode = 127;
  const StoredTensor peaks = require_part(take, "SCB", codes);
  // Early versions could save the tiles of a GPU's kernel.
  const std::optional<StoredTensor> tiling = take("weight_format");
  count_numbers(codes);
  if (codes.shape.size() != 2 || (tiling && read_numbers(*tiling) != std::vector{0.F})) {
    refuse_quantized_tensor(codes, "is not a matrix in rows");
  }
  const ScaleGroups groups({codes.shape[0], codes.shape[1]}, {count_numbers(peaks), 1}, peaks, {},
                           {});
  return decoded(codes, codes.shape[0], codes.shape[1], [=] {
    std::vector<float> scales = read_numbers(peaks);
    for (float& scale : scales) scale /= kLargestCode;
    return groups.decode(read_numbers(codes), scales, {});
  });
}

}  // namespace

std::optional<LazyTensor> take_bitsandbytes(const TakePart& take) {
  const std::optional<StoredTensor> codes = take("weight");
  if (!codes) return {};
  for (const char* type : {"nf4", "fp4"}) {
    if (const auto state = take(fmt::format("weight.quant_state.bitsandbytes__{}", type))) {
      return take_four_bits(take, *codes, *state);
    }
  }
  if (codes->dtype != "I8") return {};
  return take_eight_bits(take, *codes);
}

}  // namespace paddock::weights
