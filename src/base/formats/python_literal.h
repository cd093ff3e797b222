#pragma once

#include <optional>
#include <string_view>

#include "base/json/json.h"

namespace paddock {

// A value as Python prints it: dicts, lists, tuples, strings, numbers, True, False and None. JSON's
// words for the last three work too, and nan and inf are null. Nothing if the text is anything
// else.
std::optional<Json> parse_python_literal(std::string_view text);

}  // namespace paddock
