#pragma once

#include <nlohmann/json.hpp>

#include <string_view>

#include "base/json.h"

namespace paddock::protocol {

// Null if `object` is not one or lacks the member: for reading what other servers write.
inline const Json& member(const Json& object, std::string_view name) {
  static const Json kAbsent;
  const auto found = object.find(name);
  return found != object.end() ? *found : kAbsent;
}

}  // namespace paddock::protocol
