#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

// JSON as people and their tools write it in files. Requests and stored data stay strict.
namespace paddock {

enum class Nan { Refuse, AsNull };  // Python writes a missing number as NaN

// Blanks out comments and the comma after a last item, so that every line stays where it was.
std::string mended_json(std::string_view text, Nan nan);

// JSON with those mended, or a value as Python prints it. Else it throws as parse_json does.
Json parse_loose_json(std::string_view text, std::string_view source, Nan nan);

// Puts every string in the value into Unicode's form NFC.
void compose_texts(Json& value);

// "model_repo" for "Model Repo", "MODEL-REPO" or "modelRepo".
std::string field_name(std::string_view typed);

// Respells the keys of the objects in `value` so, down to `levels` of objects. Throws Invalid,
// naming `source`, if two keys become one.
void respell_fields(Json& value, std::string_view source, int levels = kDeepestJson);

// Also with a decimal comma, a plus sign or spaces around it. Nothing for "1,024", which could be
// either of two numbers.
std::optional<double> parse_typed_number(std::string_view text);

}  // namespace paddock
