#pragma once

#include <string>

#include "base/json/json.h"

namespace paddock::text {

// The bytes that a piece of the vocabulary stands for in the middle of a text, by the `decoder` of
// a tokenizer.json. The library's decoders will not do: they hide halves of characters.
std::string decode_piece(const Json& decoder, std::string piece);

}  // namespace paddock::text
