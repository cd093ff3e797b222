#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "base/json/json_values.h"

// Reading Kubernetes objects, any field of which may be absent.
namespace paddock::deploy::kube {

// Null if there is nothing at that path of members.
template <typename... Names>
const Json& field(const Json& object, const Names&... path) {
  const Json* found = &object;
  ((found = &member(*found, path)), ...);
  return *found;
}

// Empty if there is no text there.
template <typename... Names>
std::string text(const Json& object, const Names&... path) {
  const auto* found = field(object, path...).template get_ptr<const std::string*>();
  return found != nullptr ? *found : "";
}

// The entry of a list whose `key` is `value`, or null.
inline const Json& entry(const Json& list, const char* key, std::string_view value) {
  for (const Json& item : list) {
    if (text(item, key) == value) return item;
  }
  return field(list, "");
}

inline const Json& condition(const Json& object, std::string_view type) {
  return entry(field(object, "status", "conditions"), "type", type);
}

inline bool holds(const Json& object, std::string_view condition_type) {
  return text(condition(object, condition_type), "status") == "True";
}

inline std::string name_of(const Json& object) { return text(object, "metadata", "name"); }
inline std::string uid_of(const Json& object) { return text(object, "metadata", "uid"); }

inline bool is_being_deleted(const Json& object) {
  return !field(object, "metadata", "deletionTimestamp").is_null();
}

}  // namespace paddock::deploy::kube
