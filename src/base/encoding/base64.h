#pragma once

#include <optional>
#include <string>
#include <string_view>

// The standard alphabet, with padding and without line breaks.
namespace paddock {

std::string encode_base64(std::string_view bytes);

// Nothing for a text that is not Base64. Space around it is ignored.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace paddock
