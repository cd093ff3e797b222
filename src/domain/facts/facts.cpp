#include "domain/facts/facts.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"

namespace paddock::facts {

std::string describe(const Fact& fact) {
  if (!fact.why_missing.empty()) return "not measured: " + fact.why_missing;
  return joined({joined({fact.value, fact.unit}, " "), fact.note}, "; ");
}

Json to_json(const Fact& fact) {
  const std::string note = fact.why_missing.empty()
                               ? joined({fact.unit, fact.note}, "; ")
                               : fmt::format("Not measured ({})", fact.why_missing);
  return {{"label", fact.label}, {"value", fact.value}, {"note", note}, {"is_code", fact.is_code}};
}

std::string joined(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string with(const Json& root, std::string_view path, std::string (*format)(const Json&),
                 std::string_view pattern) {
  const Json& value = json_at(root, path);
  return value.is_null() ? "" : fmt::format(fmt::runtime(pattern), format(value));
}

std::string as_text(const Json& value) { return text_at(value, ""); }

}  // namespace paddock::facts
