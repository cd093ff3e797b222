#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "model/weights/safetensors.h"

// The codes and scales of a quantized matrix, whatever their types.
namespace paddock::weights {

// Throws Invalid, naming the tensor.
[[noreturn]] void refuse_quantized_tensor(const StoredTensor& tensor, std::string_view fault);

// Throws Invalid if there are none, if the type is unknown, or if the shape does not fit the bytes.
// So do the functions below.
size_t count_numbers(const StoredTensor& tensor);

// Floats of 8 bits and more, and integers.
std::vector<float> read_numbers(const StoredTensor& tensor);

// As they are stored. Only `data` and its owner are set.
Tensor map_bytes(const StoredTensor& tensor);

// A matrix of 32-bit words, which passes for f32 so that it can be transposed.
Tensor map_words(const StoredTensor& tensor);

constexpr size_t words_for(size_t codes, int bits) { return (codes * bits + 31) / 32; }

// Each row of `words` is a stream of `columns` unsigned codes, from the lowest bit up. It must be
// words_for(columns, bits) long.
std::vector<float> unpack_rows(const Tensor& words, int bits, size_t columns);

// The same for the streams that run down each column.
std::vector<float> unpack_columns(const Tensor& words, int bits, size_t rows);

}  // namespace paddock::weights
