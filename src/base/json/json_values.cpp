#include "base/json/json_values.h"

#include "base/error.h"

namespace paddock {

const Json& member(const Json& object, std::string_view name) {
  static const Json kAbsent;
  const auto found = object.find(name);
  return found != object.end() ? *found : kAbsent;
}

std::string text_member(const Json& object, std::string_view name) {
  const Json& found = member(object, name);
  return found.is_string() ? found.get<std::string>() : "";
}

Json parse_if_json(std::string_view text) {
  try {
    return parse_json(text, "the text");
  } catch (const Error&) {
    return nullptr;
  }
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace paddock
