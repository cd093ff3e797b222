#include "server/web/facts.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"

namespace paddock::web {

Json to_json(const Fact& fact) {
  return {
      {"label", fact.label}, {"value", fact.value}, {"note", fact.note}, {"is_code", fact.is_code}};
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

std::string interval(const Json& root, const std::string& prefix,
                     std::string (*format)(const Json&)) {
  return with(root, prefix + "lo95", format, "95%: {}") +
         with(root, prefix + "hi95", format, " to {}");
}

}  // namespace paddock::web
