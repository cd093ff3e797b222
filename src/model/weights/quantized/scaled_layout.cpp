#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/weights/quantized/layouts.h"
#include "model/weights/quantized/scale_groups.h"
#include "model/weights/quantized/stored_numbers.h"

namespace paddock::weights {
namespace {

// Despite its name, weight_scale_inv multiplies the codes too.
std::optional<StoredTensor> take_scales(const TakePart& take) {
  std::optional<StoredTensor> scales = take("weight_scale_inv");
  if (!scales) scales = take("weight_scale");
  if (scales && scales->dtype == "U8") scales->dtype = "F8_E8M0";  // bare exponents
  return scales;
}

ScaleGroups::Size grid_of(const StoredTensor& scales) {
  const size_t count = count_numbers(scales);
  if (count == 1 || scales.shape.size() == 1) return {count, 1};
  if (scales.shape.size() != 2) refuse_quantized_tensor(scales, "is not a matrix of scales");
  return {scales.shape[0], scales.shape[1]};
}

ScaleGroups::Size unpacked_size(const StoredTensor& packed, const StoredTensor& shape) {
  const Tensor words = map_words(packed);
  const std::vector<float> sides =
      count_numbers(shape) == 2 ? read_numbers(shape) : std::vector<float>(2);
  if (sides[0] == static_cast<float>(words.rows) && sides[1] >= 1 &&
      sides[1] <= static_cast<float>(32 * words.columns)) {
    return {words.rows, static_cast<size_t>(sides[1])};
  }
  refuse_quantized_tensor(packed, "does not fit its weight_shape");
}

int bits_of_packed(const StoredTensor& packed, size_t columns, const Quantization& quantization) {
  const auto bits = std::ranges::find(quantization.bits, packed.shape[1],
                                      [&](int each) { return words_for(columns, each); });
  if (bits == quantization.bits.end()) {
    refuse_quantized_tensor(packed, fmt::format("is not {} inputs at the stated bits", columns));
  }
  return *bits;
}

// Packing moves codes up by half of their range, to make them unsigned.
std::vector<float> signed_codes(std::vector<float> codes, int bits) {
  const auto offset = static_cast<float>(1U << static_cast<unsigned>(bits - 1));
  for (float& code : codes) code -= offset;
  return codes;
}

// The zero points of packed weights are packed too, but for one that serves a whole tensor, and
// those of early versions.
std::function<std::vector<float>()> zero_points(const std::optional<StoredTensor>& zeros,
                                                ScaleGroups::Size grid, int packed_bits) {
  if (!zeros) return [] { return std::vector<float>(); };
  if (packed_bits != 0 && zeros->dtype == "I32" &&
      zeros->shape == std::vector{words_for(grid.rows, packed_bits), grid.columns}) {
    return [=] {
      return signed_codes(unpack_columns(map_words(*zeros), packed_bits, grid.rows), packed_bits);
    };
  }
  if (count_numbers(*zeros) != grid.rows * grid.columns) {
    refuse_quantized_tensor(*zeros, "does not fit its scales");
  }
  return [=] { return read_numbers(*zeros); };
}

}  // namespace

StoredTensor require_part(const TakePart& take, std::string_view part, const StoredTensor& codes) {
  std::optional<StoredTensor> found = take(part);
  if (!found) refuse_quantized_tensor(codes, fmt::format("has no {} beside it", part));
  count_numbers(*found);
  return std::move(*found);
}

std::optional<LazyTensor> take_scaled(const TakePart& take, const Quantization& quantization) {
  const std::optional<StoredTensor> packed = take("weight_packed");
  const std::optional<StoredTensor> codes = packed ? packed : take("weight");
  if (!codes) return {};
  const std::optional<StoredTensor> scales = take_scales(take);
  if (!packed && codes->dtype != "I8" && !codes->dtype.starts_with("F8_")) {
    if (scales) refuse_quantized_tensor(*codes, "has a scale, but is not quantized");
    return {};
  }
  if (!scales) refuse_quantized_tensor(*codes, "has no weight_scale beside it");
  count_numbers(*codes);
  if (codes->shape.size() != 2) refuse_quantized_tensor(*codes, "is not a matrix");

  ScaleGroups::Size size{codes->shape[0], codes->shape[1]};
  int bits = 0;
  if (packed) {
    size = unpacked_size(*packed, require_part(take, "weight_shape", *packed));
    bits = bits_of_packed(*packed, size.columns, quantization);
  }
  const ScaleGroups::Size grid = grid_of(*scales);
  const ScaleGroups groups(size, grid, *scales, take("weight_g_idx"), quantization);
  const auto zeros = zero_points(take("weight_zero_point"), grid, bits);
  return decoded(*codes, size.rows, size.columns, [=] {
    return groups.decode(
        bits == 0 ? read_numbers(*codes)
                  : signed_codes(unpack_rows(map_words(*codes), bits, size.columns), bits),
        read_numbers(*scales), zeros());
  });
}

}  // namespace paddock::weights
