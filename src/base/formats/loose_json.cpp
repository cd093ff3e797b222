#include "base/formats/loose_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "base/encoding/unicode.h"
#include "base/error.h"
#include "base/formats/python_literal.h"
#include "base/strings.h"

namespace paddock {
namespace {

// Of the string that `text` starts with, or of all of it if that never closes.
size_t string_length(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

// Zero unless `text` starts with a comment.
size_t comment_length(std::string_view text) {
  if (text.starts_with("/*")) {
    const size_t end = text.find("*/", 2);
    return end == std::string_view::npos ? text.size() : end + 2;
  }
  if (!text.starts_with("//") && !text.starts_with('#')) return 0;
  return std::min(text.find_first_of("\r\n"), text.size());
}

}  // namespace

std::string mended_json(std::string_view text, Nan nan) {
  std::string mended;
  std::optional<size_t> last_comma;  // if only spaces and comments have followed it
  while (!text.empty()) {
    size_t length = comment_length(text);
    if (length > 0) {
      for (const char letter : text.substr(0, length)) mended += letter == '\n' ? '\n' : ' ';
    } else if (nan == Nan::AsNull && text.starts_with("NaN")) {
      length = 3;
      mended += "null";
      last_comma.reset();
    } else {
      const char letter = text.front();
      if (last_comma && (letter == ']' || letter == '}')) mended[*last_comma] = ' ';
      if (std::isspace(static_cast<unsigned char>(letter)) == 0) last_comma.reset();
      if (letter == ',') last_comma = mended.size();
      length = letter == '"' ? string_length(text) : 1;
      mended += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return mended;
}

Json parse_loose_json(std::string_view text, std::string_view source, Nan nan) {
  try {
    return parse_json(mended_json(text, nan), source);
  } catch (const Error&) {
    if (std::optional<Json> literal = parse_python_literal(text)) return *std::move(literal);
    throw;
  }
}

void compose_texts(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) compose_texts(item);
  } else if (value.is_string() && may_be_decomposed(value.get_ref<const std::string&>())) {
    value = composed(value.get_ref<const std::string&>());
  }
}

std::string field_name(std::string_view typed) {
  const std::string spaced = replace_all(typed, "\u00A0", " ");
  std::string name;
  char previous = 0;
  for (const char letter : trim(spaced)) {
    if (previous >= 'a' && previous <= 'z' && letter >= 'A' && letter <= 'Z') name += '_';
    name += letter == ' ' || letter == '-' ? '_' : letter;
    previous = letter;
  }
  return to_lower(name);
}

void respell_fields(Json& value, std::string_view source, int levels) {
  if (levels == 0 || !value.is_structured()) return;
  for (Json& item : value) respell_fields(item, source, value.is_object() ? levels - 1 : levels);
  if (!value.is_object()) return;
  Json fields = Json::object();
  for (auto& [typed, field] : value.get_ref<Json::object_t&>()) {
    const std::string name = field_name(typed);
    if (fields.contains(name)) {
      fail(ErrorKind::Invalid, "{} gives '{}' twice, in two spellings; keep one", source,
           excerpt(name));
    }
    fields[name] = std::move(field);
  }
  value = std::move(fields);
}

std::optional<double> parse_typed_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const size_t comma = text.find(',');
  const bool may_be_grouped = comma != std::string_view::npos && text.size() - comma == 4 &&
                              !text.starts_with("0,") && !text.starts_with("-0,");
  return may_be_grouped ? std::nullopt : parse_real(replace_all(text, ",", "."));
}

}  // namespace paddock
