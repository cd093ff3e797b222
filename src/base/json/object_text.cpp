#include "base/json/object_text.h"

#include <nlohmann/json.hpp>

namespace paddock {

ObjectText::ObjectText(const Json& object) : text_(object.empty() ? "" : dump_json(object)) {}

Json ObjectText::json() const { return empty() ? Json::object() : Json::parse(text_); }

}  // namespace paddock
