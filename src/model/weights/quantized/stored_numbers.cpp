#include "model/weights/quantized/stored_numbers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/os/mapped_region.h"
#include "base/strings.h"

namespace paddock::weights {
namespace {

constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();

using Decode = void (*)(const std::byte*, std::span<float>);

template <typename Number>
Number number_at(const std::byte* numbers, size_t index) {
  Number number{};
  std::memcpy(&number, numbers + index * sizeof number, sizeof number);
  return number;
}

template <typename Integer>
void decode_integers(const std::byte* stored, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(number_at<Integer>(stored, i));
  }
}

template <WeightType kType>
void decode_floats(const std::byte* stored, std::span<float> values) {
  kernels::decode_row(kType, stored, values);
}

float e4m3(int bits) {
  const int exponent = (bits / 8) % 16;
  const int mantissa = bits % 8;
  if (exponent == 15 && mantissa == 7) return kNotANumber;
  const float size = exponent == 0 ? std::ldexp(static_cast<float>(mantissa), -9)
                                   : std::ldexp(static_cast<float>(8 + mantissa), exponent - 10);
  return bits < 128 ? size : -size;
}

// It is the upper half of an f16.
float e5m2(int bits) { return kernels::from_f16(static_cast<uint16_t>(bits * 256)); }

float e8m0(int bits) { return bits == 255 ? kNotANumber : std::ldexp(1.F, bits - 127); }

template <float (*kValueOf)(int)>
void decode_by_table(const std::byte* stored, std::span<float> values) {
  std::array<float, 256> table{};
  for (int bits = 0; bits < std::ssize(table); ++bits) table[bits] = kValueOf(bits);
  for (size_t i = 0; i < values.size(); ++i) values[i] = table[std::to_integer<size_t>(stored[i])];
}

struct NumberType {
  std::string_view dtype;
  size_t bytes;
  Decode decode;
};

constexpr auto kNumberTypes = std::to_array<NumberType>({
    {"F32", 4, decode_floats<WeightType::F32>},
    {"F16", 2, decode_floats<WeightType::F16>},
    {"BF16", 2, decode_floats<WeightType::Bf16>},
    {"F8_E4M3", 1, decode_by_table<e4m3>},
    {"F8_E5M2", 1, decode_by_table<e5m2>},
    {"F8_E8M0", 1, decode_by_table<e8m0>},
    {"I8", 1, decode_integers<int8_t>},
    {"U8", 1, decode_integers<uint8_t>},
    {"I32", 4, decode_integers<int32_t>},
    {"I64", 8, decode_integers<int64_t>},
});

const NumberType& number_type(const StoredTensor& tensor) {
  const auto* type = std::ranges::find(kNumberTypes, tensor.dtype, &NumberType::dtype);
  if (type == kNumberTypes.end()) refuse_quantized_tensor(tensor, "has a type that is not read");
  return *type;
}

// A code may begin in one word and end in the next, which is `stride` words on.
float code_at(const std::byte* words, size_t stride, int bits, size_t index) {
  const size_t word = index * bits / 32;
  const size_t shift = index * bits % 32;
  uint64_t window = number_at<uint32_t>(words, word * stride);
  if (shift + bits > 32) window |= uint64_t{number_at<uint32_t>(words, (word + 1) * stride)} << 32U;
  return static_cast<float>(static_cast<uint32_t>(window >> shift) &
                            ((1U << static_cast<unsigned>(bits)) - 1));
}

}  // namespace

void refuse_quantized_tensor(const StoredTensor& tensor, std::string_view fault) {
  fail(ErrorKind::Invalid,
       "tensor {} ({}, {}) {}; check that the quantization_config belongs to these weights, or use "
       "the model that they were made from",
       excerpt(tensor.name, 120), excerpt(tensor.dtype), excerpt(fmt::to_string(tensor.shape)),
       fault);
}

size_t count_numbers(const StoredTensor& tensor) {
  const size_t width = number_type(tensor).bytes;
  size_t bytes = width;
  for (const size_t side : tensor.shape) {
    if (__builtin_mul_overflow(bytes, side, &bytes)) bytes = 0;
  }
  if (bytes == 0 || bytes != tensor.bytes) {
    refuse_quantized_tensor(tensor, fmt::format("has {} bytes", tensor.bytes));
  }
  return bytes / width;
}

Tensor map_bytes(const StoredTensor& tensor) {
  count_numbers(tensor);
  const auto region =
      std::make_shared<const MappedRegion>(*tensor.file, tensor.offset, tensor.bytes);
  return {.data = region->bytes(), .owner = region};
}

std::vector<float> read_numbers(const StoredTensor& tensor) {
  std::vector<float> values(count_numbers(tensor));
  number_type(tensor).decode(map_bytes(tensor).data.data(), values);
  return values;
}

Tensor map_words(const StoredTensor& tensor) {
  if (tensor.dtype != "I32" || tensor.shape.size() != 2) {
    refuse_quantized_tensor(tensor, "is not a matrix of 32-bit words");
  }
  Tensor words = map_bytes(tensor);
  words.rows = tensor.shape[0];
  words.columns = tensor.shape[1];
  return words;
}

std::vector<float> unpack_rows(const Tensor& words, int bits, size_t columns) {
  std::vector<float> codes(words.rows * columns);
  for (size_t row = 0; row < words.rows; ++row) {
    const std::byte* stream = words.row(row);
    for (size_t column = 0; column < columns; ++column) {
      codes[row * columns + column] = code_at(stream, 1, bits, column);
    }
  }
  return codes;
}

std::vector<float> unpack_columns(const Tensor& words, int bits, size_t rows) {
  const size_t columns = words.columns;
  std::vector<float> codes(rows * columns);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      codes[row * columns + column] =
          code_at(&words.data[column * sizeof(uint32_t)], columns, bits, row);
    }
  }
  return codes;
}

}  // namespace paddock::weights
