#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

// JSON as people and their tools write it in files. Requests and stored data stay strict.
namespace paddock {

enum class Nan { Refuse, AsNull };  // Python writes a missing number as NaN

struct FirstValue {
  std::string json;   // strict, with no spaces
  size_t length = 0;  // in the text, with the spaces and comments after it
};

// Reads the JSON5 value that `text` starts with. `text` must be UTF-8. Throws Invalid, naming
// `source` and a line, where the text's first line has the number `first_line`.
FirstValue first_json5_value(std::string_view text, std::string_view source, Nan nan,
                             size_t first_line = 1);

// Respells what JSON5 lacks of the way that Python prints values: True, False, None, nan, tuples,
// "\U" escapes and "#" comments. Every line stays where it was, and JSON5 keeps its meaning.
std::string python_as_json5(std::string_view text);

// One value, as JSON5 or as Python prints it. Throws Invalid, also for a key that is given twice.
Json parse_loose_json(std::string_view text, std::string_view source, Nan nan);

// Puts every string in the value into Unicode's form NFC.
void compose_texts(Json& value);

// "model_repo" for "Model Repo", "MODEL-REPO" or "modelRepo".
std::string field_name(std::string_view typed);

// Respells the keys of the objects in `value` so, down to `levels` of objects. Throws Invalid,
// naming `source`, if two keys become one. Keys within a "..._kwargs" are not ours, and stay.
void respell_fields(Json& value, std::string_view source, int levels = kDeepestJson);

// Also with a decimal comma, a plus sign or spaces around it. Nothing for "1,024", which could be
// either of two numbers.
std::optional<double> parse_typed_number(std::string_view text);

}  // namespace paddock
