#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

// Values that may be missing: reading what other programs wrote, and writing null for nothing.
namespace paddock {

// Null if `object` is not one or lacks the member.
const Json& member(const Json& object, std::string_view name);

// Empty unless the member is a string.
std::string text_member(const Json& object, std::string_view name);

// Null for whatever parse_json refuses.
Json parse_if_json(std::string_view text);

Json text_or_null(std::string_view text);

template <typename Value, typename Write = std::identity>
Json or_null(const std::optional<Value>& value, Write write = {}) {
  return value ? Json(write(*value)) : Json();
}

}  // namespace paddock
