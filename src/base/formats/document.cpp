#include "base/formats/document.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/formats/loose_json.h"
#include "base/formats/user_file.h"
#include "base/formats/yaml_spacing.h"
#include "base/strings.h"

namespace paddock {
namespace {

// The parser would keep the last, and say nothing.
void refuse_repeated_keys(std::string_view json, std::string_view source) {
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (event == object_start) open_objects.emplace_back();
    if (event == object_end) open_objects.pop_back();
    if (event == key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      fail(ErrorKind::Invalid, "{}: '{}' is given twice; keep one", source,
           excerpt(parsed.get<std::string>()));
    }
    // Keeping values would make the parser's work quadratic.
    return event == object_start || event == array_start || event == key;
  };
  std::ignore = Json::parse(json, watch, false);
}

void turn_into_texts(Json& value, bool as_text, const IsText& is_text) {
  if (value.is_structured()) {
    for (const auto& item : value.items()) {
      turn_into_texts(item.value(), value.is_object() ? is_text(item.key()) : as_text, is_text);
    }
  } else if (as_text && (value.is_number() || value.is_boolean())) {
    value = dump_json(value);
  }
}

// A title cannot be passed over, as it may be a field that has lost its colon.
void refuse_title(std::string_view text, std::string_view source) {
  const std::string_view rest = after_remarks(text);
  const std::string_view line = trim(rest.substr(0, rest.find('\n')));
  if (line.empty() || line.contains(':') || std::string_view("-[{%").contains(line.front())) return;
  fail(ErrorKind::Invalid,
       "{}, line {}: expected 'name: value', not '{}'; if that is a title, put # before it", source,
       1 + std::ranges::count(text.substr(0, text.size() - rest.size()), '\n'), excerpt(line));
}

Json parse_typed_yaml(std::string_view text, std::string_view source, const IsText& is_text) {
  try {
    return parse_yaml(with_plain_spacing(text), source, is_text);
  } catch (const Error&) {
    refuse_title(text, source);
    throw;
  }
}

// Brackets may open YAML too. If it is neither, a quoted first key says which was meant.
Json parse_bracketed(std::string_view text, std::string_view source, const IsText& is_text) {
  Json value;
  try {
    value = parse_loose_json(text, source, Nan::Refuse);
  } catch (const Error& not_json) {
    try {
      return parse_typed_yaml(text, source, is_text);
    } catch (const Error&) {
      const std::string_view body = after_remarks(text);
      const size_t first = body.find_first_not_of("[{ \t\n");
      if (first != std::string_view::npos && body[first] == '"') throw Error(not_json);
      throw;
    }
  }
  refuse_repeated_keys(mended_json(text, Nan::Refuse), source);
  turn_into_texts(value, false, is_text);
  return value;
}

}  // namespace

std::string_view without_fence(std::string_view text) {
  const size_t fence = text.find_first_not_of(" \t\n");
  const size_t start = text.find('\n', fence);
  if (start == std::string_view::npos || !text.substr(fence).starts_with("```")) return text;
  text.remove_prefix(start);
  return text.substr(0, text.rfind("\n```"));
}

Json parse_document(std::string_view text, std::string_view source, const IsText& is_text) {
  const IsText is_text_as_typed = [&](std::string_view key) { return is_text(field_name(key)); };
  text = without_fence(text);
  const std::string_view body = after_remarks(text);
  const bool is_bracketed =
      body.starts_with('{') || body.starts_with('[') || body.starts_with("/*");
  Json value = (is_bracketed ? parse_bracketed : parse_typed_yaml)(text, source, is_text_as_typed);
  if (value.is_array() && value.size() == 1 && value[0].is_object()) return std::move(value[0]);
  return value;
}

Json read_document(const Path& path, uint64_t max_bytes, const IsText& is_text) {
  return parse_document(read_user_text(path, max_bytes), name_of_input(path), is_text);
}

}  // namespace paddock
