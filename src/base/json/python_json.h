#pragma once

#include <string>
#include <string_view>

#include "base/json/json.h"

// Python's json module writes bare Infinity, -Infinity and NaN, which JSON lacks. Here such a value
// is held as transformers 5 saves it: {"__float__": "Infinity"}. So a setting that nobody reads
// does no harm, and one that should be a number is refused by name.
namespace paddock {

// As parse_json.
Json parse_python_json(std::string_view text, std::string_view source);

// As dump_json, with those values bare again.
std::string dump_python_json(const Json& value, int indent);

}  // namespace paddock
