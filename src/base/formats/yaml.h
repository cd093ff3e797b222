#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json/json.h"

namespace paddock {

// Says of a key whether its value is text even where it looks like a number, as a commit may.
using IsText = std::function<bool(std::string_view key)>;

// One YAML document as JSON; an empty one is null. Throws Invalid, naming `source` and the line,
// for bad syntax, a repeated key, or aliases that expand without measure.
Json parse_yaml(std::string_view text, std::string_view source, const IsText& is_text);

// In block style. A text that a reader could take for anything else is quoted.
std::string dump_yaml(const Json& value);

}  // namespace paddock
