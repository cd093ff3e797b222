#include "base/json/json_path.h"

#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "base/strings.h"

namespace paddock {

const Json& json_at(const Json& root, std::string_view path) {
  const Json* place = &root;
  for (const std::string_view name : split(path, '.')) {
    if (!name.empty()) place = &member(*place, name);
  }
  return *place;
}

std::string text_at(const Json& root, std::string_view path) {
  const Json& value = json_at(root, path);
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

std::optional<double> number_at(const Json& root, std::string_view path) {
  const Json& value = json_at(root, path);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

}  // namespace paddock
