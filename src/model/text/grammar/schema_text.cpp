#include "model/text/grammar/schema_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/json/json_values.h"

namespace paddock::text {
namespace {

constexpr auto kKnownFormats = std::to_array<std::string_view>(
    {"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uri", "uuid"});

bool has_unknown_format(const Json& schema) {
  const std::string format = text_member(schema, "format");
  return text_member(schema, "type") == "string" && !std::ranges::contains(kKnownFormats, format);
}

std::string write_schema(const Json& value, const Json& first_keys = {}) {
  if (!value.is_structured()) return dump_json(value);
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const Json& item : value) parts.push_back(write_schema(item));
    return fmt::format("[{}]", fmt::join(parts, ","));
  }
  std::set<std::string> written;
  if (has_unknown_format(value)) written.insert("format");
  const bool is_tagged = value.contains("discriminator") && !value.contains("anyOf");
  const auto write = [&](const std::string& key) {
    if (!value.contains(key) || !written.insert(key).second) return;
    const Json order = key == "properties" ? member(value, "required") : Json();
    const std::string name = is_tagged && key == "oneOf" ? "anyOf" : key;
    parts.push_back(dump_json(name) + ":" + write_schema(value[key], order));
  };
  for (const Json& key : first_keys) {
    if (key.is_string()) write(key);
  }
  for (const auto& field : value.items()) write(field.key());
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

}  // namespace

std::string schema_text(const Json& schema) { return write_schema(schema); }

}  // namespace paddock::text
