#pragma once

#include <string>
#include <string_view>

#include "base/json/json.h"

namespace paddock::text {

// The bytes that a piece of the vocabulary stands for in the middle of a text, by the `decoder` of
// a tokenizer.json. The library's decoders will not do: they hide halves of characters.
std::string decode_piece(const Json& decoder, std::string piece);

// How a byte-level vocabulary writes these bytes.
std::string to_byte_level(std::string_view bytes);

}  // namespace paddock::text
