#include "base/formats/document.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/formats/loose_json.h"
#include "base/formats/user_file.h"
#include "base/strings.h"

namespace paddock {
namespace {

void turn_into_texts(Json& value, bool as_text, const IsText& is_text) {
  if (value.is_structured()) {
    for (const auto& item : value.items()) {
      turn_into_texts(item.value(), value.is_object() ? is_text(item.key()) : as_text, is_text);
    }
  } else if (as_text && (value.is_number() || value.is_boolean())) {
    value = dump_json(value);
  }
}

// A title is not skipped, since it may be a field that has lost its colon.
void refuse_title(std::string_view text, std::string_view source) {
  const std::string_view rest = after_remarks(text);
  const std::string_view line = trim(rest.substr(0, rest.find('\n')));
  if (line.empty() || line.contains(':') || std::string_view("-[{%").contains(line.front())) return;
  fail(ErrorKind::Invalid,
       "{}, line {}: expected 'name: value', not '{}'; if that is a title, put # before it", source,
       line_at(text, text.size() - rest.size()), excerpt(line));
}

// YAML forbids it, but yaml-cpp may read such a line as if it had no indentation.
void refuse_tab_indentation(std::string_view text, std::string_view source) {
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (!line.starts_with('\t') || trim(line).empty() || trim(line).starts_with('#')) continue;
    fail(ErrorKind::Invalid, "{}, line {}: YAML cannot be indented with tabs; use spaces", source,
         number);
  }
}

Json parse_typed_yaml(std::string_view text, std::string_view source, const IsText& is_text) {
  refuse_tab_indentation(text, source);
  try {
    return parse_yaml(text, source, is_text);
  } catch (const Error&) {
    refuse_title(text, source);
    throw;
  }
}

Json parse_typed_json(std::string_view text, std::string_view source, const IsText& is_text) {
  Json value = parse_loose_json(text, source, Nan::Refuse);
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
  // Brackets may open YAML too, but then the first key is seldom quoted.
  const bool is_json = inside_brackets(text).find_first_of("\"'") == 0;
  Json value = (is_json ? parse_typed_json : parse_typed_yaml)(text, source, is_text_as_typed);
  if (value.is_array() && value.size() == 1 && value[0].is_object()) return std::move(value[0]);
  return value;
}

Json read_document(const Path& path, uint64_t max_bytes, const IsText& is_text) {
  return parse_document(read_user_text(path, max_bytes), name_of_input(path), is_text);
}

}  // namespace paddock
