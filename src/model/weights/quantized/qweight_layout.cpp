// GPTQ and AWQ store every tensor with its outputs across. Both pack zero points along the outputs.
// GPTQ packs the codes along the inputs, and AWQ along the outputs.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/weights/layout.h"
#include "model/weights/quantized/layouts.h"
#include "model/weights/quantized/scale_groups.h"
#include "model/weights/quantized/stored_numbers.h"

namespace paddock::weights {
namespace {

constexpr size_t kAwqCodesPerWord = 8;

// With a row for each output.
std::vector<float> unpack_outputs(const StoredTensor& packed, int bits, size_t outputs) {
  return unpack_columns(transposed(map_words(packed)), bits, outputs);
}

// Each of AWQ's words holds the even ones of eight outputs, and then the odd ones.
std::vector<float> unpack_awq(const StoredTensor& packed, size_t outputs) {
  constexpr std::array<size_t, kAwqCodesPerWord> kOutputs{0, 2, 4, 6, 1, 3, 5, 7};
  std::vector<float> codes = unpack_outputs(packed, 4, outputs);
  const size_t width = codes.size() / outputs;
  std::vector<float> band(kAwqCodesPerWord * width);
  for (size_t first = 0; first < codes.size(); first += band.size()) {
    std::copy_n(&codes[first], band.size(), band.begin());
    for (size_t place = 0; place < kAwqCodesPerWord; ++place) {
      std::copy_n(&band[place * width], width, &codes[first + kOutputs[place] * width]);
    }
  }
  return codes;
}

// GPTQModel subtracts the ones from a whole word at once, so a zero point of 0 borrows from the
// next. Points of 3 bits straddle words, and it treats each of those alone.
void add_missing_ones(std::vector<float>& zeros, size_t groups, int bits) {
  const auto range = static_cast<float>(1U << static_cast<unsigned>(bits));
  const size_t per_word = 32 / bits;
  for (size_t i = 0; i < zeros.size(); ++i) {
    if (++zeros[i] < range) continue;
    zeros[i] -= range;
    const bool carries = 32 % bits == 0 && (i / groups + 1) % per_word != 0;
    if (carries && i + groups < zeros.size()) ++zeros[i + groups];
  }
}

}  // namespace

std::optional<LazyTensor> take_qweight(const TakePart& take, const Quantization& quantization) {
  const std::optional<StoredTensor> codes = take("qweight");
  if (!codes) return {};
  const StoredTensor zeros = require_part(take, "qzeros", *codes);
  const StoredTensor scales = require_part(take, "scales", *codes);
  const std::optional<StoredTensor> order = take("g_idx");
  const Tensor words = map_words(*codes);
  const Tensor zero_words = map_words(zeros);
  const size_t group_count = scales.info().rows;
  const size_t outputs = scales.info().columns;

  const auto stated = std::ranges::find(quantization.bits, zero_words.columns,
                                        [&](int each) { return words_for(outputs, each); });
  if (stated == quantization.bits.end() || zero_words.rows != group_count) {
    refuse_quantized_tensor(zeros, "does not fit its scales at the stated bits");
  }
  const int bits = *stated;
  const bool is_awq = quantization.layout == Quantization::Layout::Awq;
  size_t inputs = words.rows;
  if (!is_awq) inputs = order ? count_numbers(*order) : words.rows * 32 / bits;
  const bool fits = is_awq ? words.columns * kAwqCodesPerWord == outputs
                           : words.columns == outputs && words.rows == words_for(inputs, bits);
  if (!fits) {
    refuse_quantized_tensor(*codes, fmt::format("is not {} x {} codes", outputs, inputs));
  }

  const ScaleGroups groups({outputs, inputs}, {outputs, group_count}, scales, order, quantization);
  return decoded(*codes, outputs, inputs, [=, one_short = quantization.zeros_are_one_short] {
    const std::vector<float> factors = values_of(transposed(scales.map()));
    if (is_awq) {
      return groups.decode(unpack_awq(*codes, outputs), factors, unpack_awq(zeros, outputs));
    }
    std::vector<float> points = unpack_outputs(zeros, bits, outputs);
    if (one_short) add_missing_ones(points, group_count, bits);
    return groups.decode(unpack_rows(transposed(map_words(*codes)), bits, inputs), factors, points);
  });
}

}  // namespace paddock::weights
