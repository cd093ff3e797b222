#include "base/json/python_json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace paddock {
namespace {

constexpr auto kSpecialFloats = std::to_array<std::string_view>({"Infinity", "-Infinity", "NaN"});

std::string tagged_float(std::string_view name) {
  return fmt::format(R"({{"__float__":"{}"}})", name);
}

}  // namespace

Json parse_python_json(std::string_view text, std::string_view source) {
  std::string strict;
  size_t copied = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      if (text[at] == '\\') ++at;
      continue;
    }
    const auto* name = std::ranges::find_if(
        kSpecialFloats, [&](std::string_view each) { return text.substr(at).starts_with(each); });
    if (name == kSpecialFloats.end()) continue;
    strict.append(text.substr(copied, at - copied)).append(tagged_float(*name));
    copied = at + name->size();
    at = copied - 1;
  }
  return copied == 0 ? parse_json(text, source)
                     : parse_json(strict.append(text.substr(copied)), source);
}

std::string dump_python_json(const Json& value, int indent) {
  const std::string strict = dump_json(value);
  std::string text = strict;
  for (const std::string_view name : kSpecialFloats) {
    text = replace_all(text, tagged_float(name), name);
  }
  return text == strict ? dump_json(value, indent) : text;
}

}  // namespace paddock
